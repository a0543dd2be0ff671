"""Which notices each of a worker's recent bids has had, at one byte a bid."""

from collections import defaultdict, deque
from collections.abc import Callable

REMEMBERED_S = 60
"""The least time past its expiry for which a bid's wins and losses are still told apart from repeats."""

_PAGE_BIDS = 1 << 16


class Marks:
    def __init__(self) -> None:
        self._pages: defaultdict[int, bytearray] = defaultdict(lambda: bytearray(_PAGE_BIDS))
        self._first_page = 0
        self._full_until: deque[float] = deque()
        """When each full page, from the first, may be forgotten."""

    def add(self, serial: int, bits: int) -> int | None:
        """Mark a bid, and return the marks that it had before: None if it has been forgotten."""
        number, place = divmod(serial, _PAGE_BIDS)
        if number < self._first_page:
            return None
        page = self._pages[number]
        before = page[place]
        page[place] = before | bits
        return before

    def forget(self, released_until: int, last_serial: int, last_release: Callable[[], int]) -> None:
        while self._first_page + len(self._full_until) < last_serial // _PAGE_BIDS:
            self._full_until.append(last_release() + REMEMBERED_S)
        while self._full_until and self._full_until[0] < released_until:
            self._full_until.popleft()
            self._pages.pop(self._first_page, None)
            self._first_page += 1
