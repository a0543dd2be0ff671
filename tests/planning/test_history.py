from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.logs import ReadOptions
from bidwright.planning import plan, read_history

HEADER = "round,stage,budget,cost,value\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "history.csv").write_text(text)
        return tmp_path / "history.csv"

    return write


def table(rounds, stages):
    """The cost of each cell is its place in the rows."""
    rows = [(each, stage) for each in rounds for stage in stages]
    return HEADER + "".join(f"{each},{stage},1,{cost},1\n" for cost, (each, stage) in enumerate(rows))


def test_a_table_as_a_spreadsheet_saves_it(written):
    text = "Spring campaign\n\nDay;Hour;Budget;Spend;Value\n2;1;2,5;2,25;1\n1;2;;4;0,5\n1;1;;3;2\n"

    rounds = read_history(written(text)).rounds

    np.testing.assert_equal(rounds.cost[0], [[3, 4], [2.25, np.nan]])
    np.testing.assert_equal(rounds.budget[0], [[np.nan, np.nan], [2.5, np.nan]])


@pytest.mark.parametrize(
    "rounds", [(10, 9), ("2025-02-01", "2025-01-31"), ("01.02.2025", "31.01.2025"), ("day 10", "day 9")]
)
def test_rounds_go_by_their_numbers_and_not_by_the_rows(written, rounds):
    assert read_history(written(table(rounds, (1, 2)))).rounds.cost[0].tolist() == [[2, 3], [0, 1]]


@pytest.mark.parametrize(
    ("given", "stages", "names"),
    [
        ((10, 9, 7), None, "7 8 9 10"),
        ((0, 6, 18), None, "0 6 12 18"),
        ((900, 1130, 1400), None, "900 1130 1400"),
        ((2, 3), 4, "1 2 3 4"),
        (("10:00", "9:30"), None, "9:30 10:00"),
        (("1pm", "12pm", "11am", "12am"), None, "12am 11am 12pm 1pm"),
        (("2025-01-06 12:00", "2025-01-06 00:00"), None, "00:00 12:00"),
        (("night", "morning", "evening"), None, "night morning evening"),
    ],
)
def test_stages_are_put_in_order_and_their_gaps_filled(written, given, stages, names):
    assert read_history(written(table([1], given)), stages=stages).stages == tuple(names.split())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("Early", "Late"), ("early", "LATE")),
        (("9:00", "14:00"), ("09:00:00", "2 p.m.")),
        (("2025-01-06 00:00", "2025-01-06 12:00"), ("2025-01-07 00:00", "2025-01-07 12:00")),
    ],
)
def test_a_stage_is_the_same_however_it_is_spelled(written, first, second):
    text = table([1], first) + table([2], second).removeprefix(HEADER)

    assert read_history(written(text)).rounds.cost[0].tolist() == [[0, 1], [0, 1]]


def test_named_stages_take_their_order_from_a_whole_round(written):
    text = table([1], ["noon", "night"]) + table([2], ["dawn", "noon", "night"]).removeprefix(HEADER)

    assert read_history(written(text)).stages == ("dawn", "noon", "night")


@pytest.mark.parametrize(
    ("budgets", "costs", "followed"),
    [
        ((10, 10), (11, 9), (10, 10)),
        ((10, 10), (3, 4), (10, 10)),
        ((10, 10), (10, 0), (10, 10)),
        ((10, 10), (30, 9), (30, 10)),
        ((10, 10), (6, 4), (np.nan, np.nan)),
        ((0, 0), (6, 4), (np.nan, np.nan)),
    ],
    ids=["kept", "underspent", "one stage spent", "passed", "the round's", "zero for none"],
)
def test_only_a_budget_that_was_in_force_counts_as_one(written, budgets, costs, followed):
    rows = "".join(f"1,{stage},{budgets[stage]},{costs[stage]},1\n" for stage in range(2))

    history = read_history(written(HEADER + rows))

    np.testing.assert_equal(history.rounds.budget[0, 0], followed)
    assert bool(history.notes) == (followed != budgets)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("round,stage,budget,cost\n1,1,1,1\n", "has no `value` column"),
        ("round,budget,cost,value\n1,1,1,1\n", "has no `stage` column"),
        ("a,b\n1,2\n", "is no table of `round`.* lacks `time`, `price`, `pctr` or `click`"),
        (HEADER + "1,1,5,-5,1\n1,2,5,5,1\n", "row 1 .*`cost` is .*-5.*between 0"),
        (HEADER + "1,1,5,5,inf\n1,2,5,5,1\n", "row 1 .*`value`"),
        (HEADER + "1,1,5,5,1\n1,2,five,5,1\n", "row 2 .*`budget` is 'five'"),
        (HEADER + "1,1,5,5,1\n1,,5,5,1\n", "row 2 .*`stage` is empty"),
        (HEADER + "1,1,5,5,1\n1,2,5,5,1\n1,x,5,5,1\n", "row 3 .*`stage` is 'x'"),
        (HEADER + "1,1,5,5,1\n1,2,5,5,1\n1,2.0,5,5,1\n", "round 1, stage 2 more than once"),
        (table([1, 2], [1]), "1 distinct `stage`"),
        (table([1], range(97)), "97 distinct `stage`"),
        (table([1], ["am", "pm", "Total"]), "`stage` named Total"),
        (HEADER + "".join(f"{stage // 2},{stage},1,1,1\n" for stage in range(6)), "is in two rounds"),
    ],
)
def test_a_malformed_history_is_refused_with_the_place_and_the_cause(written, text, words):
    with pytest.raises(InputError, match=f"history.csv.*{words}"):
        read_history(written(text))


def test_no_history_gives_an_even_plan_and_auctions_alone_one_that_follows_them(written):
    assert plan(None, 48).plan == [2] * 24
    assert plan(written(HEADER), 48, stages=3).plan == [16] * 3
    assert plan(written(HEADER[:-1] + ",auctions\n1,1,,,,100\n1,2,,,,300\n"), 48).plan == [12, 36]


def test_one_campaign_of_several_must_be_chosen(written):
    path = written("campaign," + HEADER + "a,1,1,,1,1\na,1,2,,2,1\nb,1,1,,3,1\nb,1,2,,4,1\n")

    assert read_history(path, campaign="b").rounds.cost.tolist() == [[[3, 4]]]
    assert read_history(path, reading=ReadOptions(ignore=("campaign",))).rounds.cost.tolist() == [[[4, 6]]]
    with pytest.raises(InputError, match=r"campaigns a, b. Choose one with --campaign"):
        read_history(path)
    with pytest.raises(InputError, match=r"no campaign `c`. It has a, b"):
        read_history(path, campaign="c")


def log(hours):
    """An auction a minute, of which every second one is won, and all alike."""
    start = datetime(2025, 1, 6, tzinfo=UTC)
    times = pl.datetime_range(start, start + timedelta(hours=hours), "1m", closed="left", eager=True)
    return pl.DataFrame({"time": times}).with_columns(
        price=pl.when(pl.int_range(pl.len()) % 2 == 0).then(100.0), pctr=0.01, value=2.0
    )


def test_a_logs_rounds_are_its_days_and_its_stages_their_parts():
    history = read_history(log(48), stages=4)

    assert history.stages == ("00:00", "06:00", "12:00", "18:00")
    assert np.isnan(history.rounds.budget).all()
    assert np.array(history.rounds[1:]) == pytest.approx(
        np.multiply.outer([18, 3.6, 360], np.ones((1, 2, 4)))
    )


def test_a_logs_days_follow_the_time_zone():
    cost = read_history(log(24), stages=4, reading=ReadOptions(timezone="Asia/Dhaka")).rounds.cost[0]

    assert np.isfinite(cost).tolist() == [[False, True, True, True], [True, False, False, False]]


@pytest.mark.parametrize("hours", [24.2, 33.5, 47.4])
def test_an_unfinished_last_day_does_not_mislead(hours):
    assert plan(log(hours), 240).plan == pytest.approx([10] * 24, rel=0.05)


def test_a_log_of_a_few_hours_gives_an_even_plan_and_no_verdict_on_the_bidder():
    result = plan(log(3), 240)

    assert result.plan == pytest.approx([10] * 24, rel=0.05)
    assert (result.elasticity, result.needless) == (None, False)
    assert "The budget is 27 times the most that a round cost" in " ".join(result.notes)


@pytest.mark.parametrize("rows", [pl.lit(True), pl.col("price") > 0], ids=["all bids", "wins alone"])
def test_hours_that_never_have_an_auction_get_nothing(rows):
    result = plan(log(72).filter(rows, pl.col("time").dt.hour().is_between(8, 19)), 120)

    assert result.plan == pytest.approx([0] * 8 + [10] * 12 + [0] * 4, rel=0.1, abs=0)
    assert "have had no auctions: 00:00, 01:00" in " ".join(result.notes)


def test_a_raw_ipinyou_folder_is_planned_by_its_clicks(data):
    result = plan(data / "season2-raw", 20, campaign="1458")

    assert result.rounds == 7
    assert sum(result.plan[2:6]) < sum(result.plan[14:18]) / 2
