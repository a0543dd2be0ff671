from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from bidwright.features.encoder import Encoder
from bidwright.features.history import KEPT, LogHistories, UserHistory, live_histories
from bidwright.logs import AuctionLog

ENCODER = Encoder.fit(AuctionLog(pl.DataFrame({"campaign": list("aabbcc")})))
AUCTIONS = st.lists(
    st.tuples(
        st.sampled_from(["u", "u", "v", None]),
        st.integers(0, 12),
        st.sampled_from("abc"),
        st.booleans(),
        st.none() | st.integers(0, 5),
    ),
    min_size=1,
    max_size=40,
)


def at(seconds):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def histories(frame):
    return LogHistories(AuctionLog(frame), ENCODER).of(np.arange(frame.height))


@given(AUCTIONS)
def test_a_log_gives_the_history_that_a_live_bidder_would_have_had(auctions):
    """Rows come in any order, with tied times, lost auctions, unknown users and slow clicks."""
    rows = [
        (
            user,
            at(time),
            campaign,
            won,
            won and delay is not None,
            at(time + delay) if won and delay is not None else None,
        )
        for user, time, campaign, won, delay in auctions
    ]
    times = pl.Datetime("us", "UTC")
    schema = {
        "user": pl.String,
        "time": times,
        "campaign": pl.String,
        "won": bool,
        "click": bool,
        "click_time": times,
    }
    batch = histories(pl.DataFrame(rows, schema, orient="row"))

    for place, (user, now, *_) in enumerate(rows):
        live = UserHistory()
        for other, shown, campaign, won, clicked, clicked_at in rows:
            if user is not None and other == user:
                context = ENCODER.fields[0].encode(campaign)
                if won and shown < now:
                    live.add(shown, context)
                if clicked and clicked_at < now:
                    live.add(clicked_at, context, click=True)
        for expected, found in zip(live_histories([live], [now], ENCODER), batch, strict=True):
            np.testing.assert_array_equal(found[place], expected[0])


def test_a_click_with_no_time_is_known_after_five_minutes():
    frame = pl.DataFrame(
        {"user": ["u"] * 3, "time": [at(0), at(300), at(301)], "click": [True, False, False]}
    )
    assert histories(frame.with_columns(campaign=pl.lit("a"))).counts.tolist() == [[0, 0], [1, 0], [2, 1]]


def test_without_times_only_earlier_rows_count():
    frame = pl.DataFrame({"user": list("uvu"), "campaign": list("abc"), "click": [True] * 3})
    assert histories(frame).counts.tolist() == [[0, 0], [0, 0], [1, 1]]


def test_a_live_history_is_bounded():
    user = UserHistory()
    for second in range(100):
        user.add(at(second), [2])
    assert (user.counts[0], len(user.events[0])) == (100, KEPT[0])
