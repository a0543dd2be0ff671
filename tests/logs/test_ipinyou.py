from datetime import UTC, datetime

import pytest

from bidwright.errors import InputError
from bidwright.logs import ReadOptions, inspect_log, read_log

NAMES = [
    *("bidid", "timestamp", "logtype", "ipinyouid", "useragent", "IP", "region", "city", "adexchange"),
    *("domain", "url", "urlid", "slotid", "slotwidth", "slotheight", "slotvisibility", "slotformat"),
    *("slotprice", "creative", "bidprice", "payprice", "keypage", "advertiser", "usertag"),
]
DEFAULTS = dict.fromkeys(NAMES, "7") | {
    "timestamp": "20130609080000250",
    "logtype": "1",
    "useragent": '"Odd browser',
    "domain": "null",
    "bidprice": "300",
    "payprice": "70",
    "advertiser": "1458",
    "usertag": "10063,10075",
}
NOT_IN_BIDS = ("logtype", "payprice", "keypage")
NOT_IN_SEASON_1 = ("advertiser", "usertag")


def row(bidid, without=(), before=(), after=(), **cells):
    cells = DEFAULTS | {"bidid": bidid} | cells
    return "\t".join([*before, *(cells[name] for name in NAMES if name not in without), *after]) + "\n"


def event(bidid, minute, **cells):
    return row(bidid, logtype="2", payprice="0", timestamp=f"2013060908{minute:02}00000", **cells)


@pytest.mark.parametrize("without", [(), NOT_IN_SEASON_1])
def test_raw_files_are_joined(write, tmp_path, without):
    write("".join(row(bidid, without) for bidid in "abbc"), "imp.20130609.txt")
    write("".join(row(bidid, (*without, *NOT_IN_BIDS)) for bidid in "abcd"), "bid.20130609.txt")
    write(
        event("b", 9, without=without) + event("b", 2, without=without) + event("z", 1, without=without),
        "clk.20130609.txt",
    )
    write(event("c", 30, without=(*without, "usertag")), "conv.20130609.txt")

    log = read_log(tmp_path)

    assert log.frame.sort("auction_id", maintain_order=True).select(
        "auction_id", "won", "price", "click", "conversion"
    ).rows() == [
        ("a", True, 70, False, False),
        ("b", True, 70, True, False),
        ("b", True, 70, False, False),
        ("c", True, 70, False, True),
        ("d", False, None, False, False),
    ]
    assert log.frame["click_time"].drop_nulls().to_list() == [datetime(2013, 6, 9, 8, 2, tzinfo=UTC)]
    assert log.frame["time"][0] == datetime(2013, 6, 9, 8, 0, 0, 250_000, tzinfo=UTC)
    assert log.frame.select("weekday", "hour", "useragent", "domain").row(0) == (
        "0",
        "8",
        '"Odd browser',
        None,
    )
    assert not {"keypage", "logtype"} & set(log.features)
    assert [note.split()[:2] for note in log.notes] == [["Repeated", "clicks"], ["Unmatched", "clicks,"]]

    lean = read_log(tmp_path, keep=lambda offered: ["click"]).frame
    assert lean.equals(log.frame.select("won", "click"))


def test_a_click_goes_to_its_own_advertiser(write, tmp_path):
    write(row("a") + row("a", advertiser="3358"), "shown.log")
    write(event("a", 1, advertiser="3358"), "june-clicks.log")
    assert read_log(tmp_path).frame["click"].to_list() == [False, True]


def test_impressions_alone_say_nothing_of_clicks(write):
    assert not read_log(write(row("a"), "imp.txt")).has("click")


def test_a_day_with_no_click_file_is_noted(write, tmp_path):
    write(row("a") + row("b", timestamp="20130610080000000"), "imp.txt")
    write(event("a", 1), "clk.txt")
    assert "No click file has a row from 2013-06-10" in read_log(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"clk.txt": event("a", 1)}, "no impressions to join them to"),
        ({"imp.txt": row("a"), "more.txt": event("a", 1)}, "Start its name with `clk.` or `conv.`"),
        ({"all.txt": row("a") + event("a", 1)}, "row 2 .*impressions have log type 1"),
        ({"imp.txt": row("a") + row("b")[:-15]}, "line 2: .*cut short"),
        (
            {"imp.txt": row("a"), "bid.txt": row("b", NOT_IN_BIDS, timestamp="20130610080000000")},
            "that day's imp",
        ),
        ({"a.yzx.txt": "0 70 1:1 5:1\n0 70 1:1 5"}, "row 2 .*cut short"),
        ({"a.theta.txt": "0 70 0.1\n0 70"}, "line 2: .*cut short"),
        ({"a.theta.txt": "2 70 0.1\n"}, "row 1 .*`click` is 2"),
        ({"a.theta.txt": "0 -70 0.1\n"}, "row 1 .*`price` is -70"),
    ],
)
def test_faults_are_refused(write, tmp_path, files, cause):
    for name, text in files.items():
        write(text, name)
    with pytest.raises(InputError, match=cause):
        read_log(tmp_path)


@pytest.mark.parametrize("without", [(), NOT_IN_SEASON_1])
def test_leaderboard_counts_become_flags(write, without):
    log = read_log(
        write(row("a", without, after=("3", "0")) + row("b", without, after=("0", "1")), "renamed")
    )
    assert log.frame.select("click", "conversion", "price").rows() == [(True, False, 70), (False, True, 70)]


@pytest.mark.parametrize("header", ["", "\t".join(["click", "weekday", "hour", *NAMES]) + "\n"])
@pytest.mark.parametrize("counts", [(), ("2", "1")])
def test_log_txt(write, header, counts):
    log = read_log(write(header + row("a", before=("1", "0", "08"), after=counts), "renamed"))

    assert log.frame.select("click", "price", "hour", "usertag").rows() == [(True, 70, "8", "10063,10075")]
    assert log.has("conversion") == bool(counts)
    assert set(log.features) == set(read_log(write(row("a"), "imp.txt")).features)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 70 0:1 25:1\n0 6 3:1\n", {"features": ["0,25", "3"]}),
        ("1 70 52 0:1 25:1\n0 6 9 3:1\n", {"bid": [52, 9], "features": ["0,25", "3"]}),
        ("1 70 0.5\n0 6 1e-3\n", {"pctr": [0.5, 0.001]}),
        ("1  70 0.5 \r\r0 6 1e-3 \r", {"pctr": [0.5, 0.001]}),
        ("1\t70\t0.5\t14\n0\t6\t1e-3\t15\n", {"pctr": [0.5, 0.001], "hour": ["14", "15"]}),
    ],
)
def test_numeric_forms_are_known_by_content(write, text, expected):
    outcome = {"won": [True, True], "price": [70, 6], "click": [True, False]}
    assert read_log(write(text, "renamed")).frame.to_dict(as_series=False) == outcome | expected


@pytest.mark.parametrize(
    ("path", "rows", "clicks"),
    [
        ("season2-raw", 42_000, 32),
        ("scored/2997.test.theta.txt", 156_063, 530),
        ("scored/1458.test.txt", 80_000, 51),
        ("2997/test.tsv.gz", 21_150, 50),
        ("dlf-2259/test.log.txt", 4_171, 0),
        ("dlf-2259/train.log.txt", 8_355, 5),
        ("dlf-2259/train.yzbx.txt", 8_355, 5),
        ("season2-clicks", 50_806, 8_838),
    ],
)
def test_real_samples(data, path, rows, clicks):
    log = read_log(data / path)
    assert (len(log), log.frame["click"].sum()) == (rows, clicks)


def test_real_forms_agree(data):
    text, sparse = (read_log(data / "dlf-2259" / name) for name in ("train.log.txt", "train.yzbx.txt"))
    # They are different samples of one campaign.
    assert sparse.frame["price"].mean() == pytest.approx(text.frame["price"].mean(), rel=0.05)

    raw, headed = read_log(data / "season2-raw/imp.20130606.txt.bz2"), read_log(data / "nine-advertisers")
    assert set(raw.features) == set(headed.features) == set(text.features)


def test_real_censored_prices(data):
    frame = read_log(data / "season2-prices/train.csv.gz").frame
    assert frame["price"].is_null().equals(~frame["won"])
    assert frame["won"].mean() == pytest.approx(0.33, abs=0.01)


def test_real_mangled_tags(data):
    with pytest.raises(InputError, match=r"`usertag`.*spreadsheet.*--ignore usertag"):
        read_log(data / "untidy")
    assert "`usertag`" in inspect_log(data / "untidy").warnings[0]
    # A few slot ids were rounded too, which is worth a note but ruins nothing.
    assert "`slotid`" in read_log(data / "untidy", ReadOptions(ignore=("usertag",))).notes[0]
