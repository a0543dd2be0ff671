"""The campaigns that each user could still prefer, if prices stay within a box.

Most users are left with one. Users whose lists are alike are merged into a group, so ties cost nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats, Integers
from bidwright.assignment.blocks import Block
from bidwright.assignment.normalisation import STEPS, Normalisation
from bidwright.compiled import inlined, kernel

Numbers = NDArray[np.int32]
Choices = NDArray[np.int16]
"""Campaigns, by their place in the list."""


class Box(NamedTuple):
    """Each price may lie up to its width from its centre. An infinite centre closes the campaign."""

    centres: Floats
    widths: Floats

    def holds(self, prices: Floats) -> bool:
        """Whether the prices lie inside, once the best constant is added to them all."""
        due = np.isfinite(self.centres)
        moves, widths = prices[due] - self.centres[due], self.widths[due]
        return bool((moves - widths).max() <= (moves + widths).min())


class Shortlists(NamedTuple):
    """One list for each group of users. Group g has the entries from starts[g] up to starts[g + 1]."""

    starts: Integers
    campaigns: Choices
    values: Integers
    """In steps, less some amount that is the same for the whole list."""
    sizes: Integers
    """How many users each group has."""


def shortlist(block: Block, normalisation: Normalisation, box: Box) -> Shortlists:
    """A list for each of the block's users.

    A user is sure of the surplus max_j (v_j - highest price_j). A campaign stays on their list if it could
    match that at its lowest price.
    """
    assured = np.full(block.size, -np.inf)
    contends, values = np.empty(block.size, np.bool_), np.empty(block.size)
    kept: dict[int, tuple[Numbers, Floats]] = {}
    lowest, highest, room = box.centres - box.widths, box.centres + box.widths, 8 * block.size
    for campaign, column in enumerate(block.columns()):
        if np.isfinite(lowest[campaign]):
            normalisation.values(campaign, column, out=values)
            _contend(values, lowest[campaign], highest[campaign], assured, contends)
            rows = np.flatnonzero(contends)
            kept[campaign] = rows.astype(np.int32), values.take(rows)
            room -= len(rows)
        # Later campaigns raise what is assured, and so rule out earlier ones.
        if room < 0 or campaign == len(lowest) - 1:
            kept = {own: _pruned(*pair, lowest[own], assured) for own, pair in kept.items()}
            room = max(8 * block.size, sum(len(rows) for rows, _ in kept.values()))
    all_rows, all_values = zip(*kept.values(), strict=True)
    campaigns = np.repeat(np.array(list(kept), np.int16), list(map(len, all_rows)))
    return _by_user(np.concatenate(all_rows), campaigns, np.concatenate(all_values), block.size)


def merged(parts: Sequence[tuple[Shortlists, Numbers]]) -> tuple[Shortlists, Numbers]:
    """Several blocks' lists and groups as one block's."""
    lists = [own for own, _ in parts]
    whole, groups = grouped(
        Shortlists(
            np.cumsum(np.concatenate([[0], *(np.diff(own.starts) for own in lists)])),
            np.concatenate([own.campaigns for own in lists]),
            np.concatenate([own.values for own in lists]),
            np.concatenate([own.sizes for own in lists]),
        )
    )
    renumbered = np.split(groups, np.cumsum([len(own.sizes) for own in lists]))
    return whole, np.concatenate([new[old] for new, (_, old) in zip(renumbered, parts, strict=False)])


@kernel
def grouped(lists: Shortlists) -> tuple[Shortlists, Numbers]:
    """The distinct lists, and which of them each given list is."""
    count = len(lists.sizes)
    distinct = Shortlists(
        np.zeros(count + 1, np.int64),
        np.empty_like(lists.campaigns),
        np.empty_like(lists.values),
        np.zeros(count, np.int64),
    )
    bits = int(np.log2(count + 1)) + 2
    table, groups, found = np.full(1 << bits, -1, np.int32), np.empty(count, np.int32), 0
    for given in range(count):
        start, stop = lists.starts[given], lists.starts[given + 1]
        code = np.uint64(0)
        for entry in range(start, stop):
            code ^= np.uint64(lists.values[entry] * 4099 + lists.campaigns[entry] + 1)
            code *= np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(64 - bits))
        while table[slot] >= 0 and not _alike(lists, start, stop, distinct, table[slot]):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], at = found, distinct.starts[found]
            for entry in range(start, stop):
                distinct.campaigns[at], distinct.values[at] = lists.campaigns[entry], lists.values[entry]
                at += 1
            found += 1
            distinct.starts[found] = at
        groups[given] = table[slot]
        distinct.sizes[table[slot]] += lists.sizes[given]
    entries = distinct.starts[found]
    return Shortlists(
        distinct.starts[: found + 1].copy(),
        distinct.campaigns[:entries].copy(),
        distinct.values[:entries].copy(),
        distinct.sizes[:found].copy(),
    ), groups


@kernel
def deal(lists: Shortlists, flows: Integers, groups: Numbers, rng: np.random.Generator) -> Choices:
    """Each user's campaign, given how many of each group go to each entry. Who goes where is drawn by lot."""
    left, waiting, choices = flows.copy(), lists.sizes.copy(), np.empty(len(groups), np.int16)
    for user, group in enumerate(groups):
        entry, lot = lists.starts[group], int(rng.random() * waiting[group])
        while lot >= left[entry]:
            lot -= left[entry]
            entry += 1
        left[entry] -= 1
        waiting[group] -= 1
        choices[user] = lists.campaigns[entry]
    return choices


@inlined
def _alike(lists: Shortlists, start: int, stop: int, others: Shortlists, group: int) -> bool:
    shift = others.starts[group] - start
    alike: bool = others.starts[group + 1] == stop + shift
    while alike and start < stop:
        alike = (lists.campaigns[start] == others.campaigns[start + shift]) & (
            lists.values[start] == others.values[start + shift]
        )
        start += 1
    return alike


@kernel
def _contend(values: Floats, lowest: float, highest: float, assured: Floats, contends: Flags) -> None:
    for row in range(len(values)):
        value, sure = values[row], assured[row]
        contends[row], assured[row] = value - lowest >= sure, np.fmax(sure, value - highest)


@kernel
def _pruned(rows: Numbers, values: Floats, lowest: float, assured: Floats) -> tuple[Numbers, Floats]:
    count = 0
    for at in range(len(rows)):
        rows[count], values[count] = rows[at], values[at]
        count += values[at] - lowest >= assured[rows[at]]
    return rows[:count].copy(), values[:count].copy()


@kernel
def _by_user(rows: Numbers, campaigns: Choices, values: Floats, users: int) -> Shortlists:
    """A counting sort, which keeps each user's campaigns in order."""
    starts = np.zeros(users + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for user in range(users):
        starts[user + 1] += starts[user]
    lists = Shortlists(
        starts, np.empty_like(campaigns), np.empty(len(rows), np.int64), np.ones(users, np.int64)
    )
    filled, firsts = starts.copy(), np.empty(users)
    for at, row in enumerate(rows):
        if filled[row] == starts[row]:
            firsts[row] = values[at]
        lists.campaigns[filled[row]] = campaigns[at]
        lists.values[filled[row]] = (values[at] - firsts[row]) * STEPS
        filled[row] += 1
    return lists
