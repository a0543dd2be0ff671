"""Roles, and the rules that their values must meet."""

import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.logs import ReadOptions, read_log

FULL = """\
Timestamp,BidID,advertiser,User ID,bidfloor,bid_price,Win,market price,auction_type,min_to_win,click,\
conversion,click_time,conversion_time,true_pctr,value,pctr,weight,logtype,keypage,Cost, Slot Width
1710338700,01,007,u,,80,1,70,first,65,1,0,1710338760,,0.1,2,0.2,3,1,k,0.07,300
1710338701,02,007,,5,60,0,0,,,,,,,0.1,2,0.2,1,1,,0,300
"""


def test_every_role_has_its_type_and_nothing_from_after_the_auction_is_a_feature(write):
    log = read_log(write(FULL))

    assert log.features == ("slot_width",)
    assert log.roles["price"] == "market price"
    assert log.frame.drop("time", "click_time").to_dict(as_series=False) == {
        "auction_id": ["01", "02"],
        "campaign": ["007", "007"],
        "user": ["u", None],
        "floor": [0, 5],
        "bid": [80, 60],
        "won": [True, False],
        "price": [70, None],
        "auction_type": ["first", "second"],
        "min_to_win": [65, None],
        "click": [True, False],
        "conversion": [False, False],
        "conversion_time": [None, None],
        "true_pctr": [0.1, 0.1],
        "value": [2, 2],
        "pctr": [0.2, 0.2],
        "weight": [3, 1],
        "slot_width": ["300", "300"],
    }
    assert log.frame.select(pl.col(pl.Datetime("us", "UTC"))).columns == [
        "time",
        "click_time",
        "conversion_time",
    ]


@pytest.mark.parametrize(
    ("header", "good", "bad", "cause"),
    [
        ("price,click", "1,0", "-5,0", "`price` is -5, but must be a CPM from 0"),
        ("price,click", "1,0", "NaN,0", "`price` is nan"),
        ("price,click", "1,0", "inf,0", "`price` is inf"),
        ("price,click", "1,0", "1000000001,0", "must be a CPM from 0 to 1,000,000,000"),
        ("price,click", "1,0", "1,2", "`click` is 2, but must be 0 or 1"),
        ("price,click", "1,0", "1,", "`click` is empty"),
        ("price,click", "1,0", ",1", "has no price, so was lost"),
        ("price,pctr", "1,1", "1,1.5", "`pctr` is 1.5, but must be a probability"),
        ("price,pctr", "1,0", "1,nan", "`pctr` is nan"),
        ("price,pctr", "1,0", "1,", "`pctr` is empty"),
        ("price,weight", "1,1", "1,0", "`weight` is 0"),
        ("price,value", "1,0", "1,-1", "`value` is -1"),
        ("price,won", "1,1", ",1", "`price` is empty, but the auction was won"),
        ("price,won", "1,1", "1,", "`won` is empty"),
        ("won,click", "1,1", "0,1", "but the auction was lost"),
        ("price,auction_type", "1,First Price", "1,third", "must be first or second"),
        ("price,time", "1,1710338700", "1,", "every auction needs a time"),
        ("click,click_time", "1,1710338700", "0,1710338700", "disagrees with `click`"),
    ],
)
def test_a_bad_value_is_refused_with_its_row(write, header, good, bad, cause):
    with pytest.raises(InputError, match=rf"log.csv, row 2 \(line 3\): .*{cause}"):
        read_log(write(f"{header}\n{good}\n{bad}\n"))


def test_a_frame_is_checked_like_a_file():
    with pytest.raises(InputError, match="the frame, row 2: `price` is nan"):
        read_log(pl.DataFrame({"price": [1.0, float("nan")]}))


def test_a_lost_auction_never_has_a_price(write):
    log = read_log(write("won,price\n0,0\n0,55\n0,NaN\n1,0\n"))
    assert log.frame["price"].to_list() == [None, None, None, 0]
    assert "prices on lost auctions are left out (1 of them)" in log.notes[0]


def test_a_price_implies_a_win_and_a_click_time_a_click(write):
    log = read_log(write("price,click_time,city\n5,1710338700,a\n6,,a\nnull,,a\n"))
    assert log.frame.select("won", "click").rows() == [(True, True), (True, False), (False, False)]
    assert "count as lost" in log.notes[0]


def test_a_missing_column_is_named_when_it_is_needed(write):
    with pytest.raises(InputError, match=r"log.csv has no `price` column.*--column price=NAME"):
        read_log(write("click,paid\n0,1\n")).require("price", "a replay")


def test_two_columns_for_one_role_need_a_choice(write):
    path = write("price,payprice,click\n1,2,0\n")
    with pytest.raises(InputError, match="both `price` and `payprice` could be `price`"):
        read_log(path)
    for options in (ReadOptions({"price": "PayPrice"}), ReadOptions(ignore=("price",))):
        assert read_log(path, options).frame.rows() == [(True, 2, False)]


def test_columns_are_named_and_ignored(write):
    path = write("Paid CPM,ipinyouid,City,Region\n1,u,a,b\n")
    log = read_log(path, ReadOptions({"price": "paid_cpm"}, ignore=("city", "user")))
    assert (log.roles, log.features) == ({"price": "Paid CPM"}, ("region",))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"prize": "city"}}, "no role `prize`"),
        ({"columns": {"price": "cty"}}, "--column names `cty`.*Did you mean `city`"),
        ({"columns": {"price": "city", "bid": "city"}}, "more than one role"),
        ({"ignore": ("tags",)}, "--ignore names `tags`"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
        ({"timezone": ""}, "no time zone"),
    ],
)
def test_mistaken_options_are_refused(write, options, cause):
    with pytest.raises(InputError, match=cause):
        read_log(write("click,city\n0,a\n"), ReadOptions(**options))


def test_keep_chooses_what_is_loaded_and_checked(write):
    path = write("price,click,pctr,city\n1,0,7,a\n,0,7,b\n")
    offers = []

    log = read_log(path, keep=lambda offered: offers.append(offered) or ["click"])

    assert offers == [["won", "price", "click", "pctr", "city"]]
    assert log.frame.to_dict(as_series=False) == {"won": [True, False], "click": [False, False]}
    assert log.features == ()
    assert len(read_log(path, keep=lambda offered: [])) == 2


@pytest.mark.parametrize("cell", ["13,042,100,521,427,300,000", "1,006,310,006", "1.00631E+19"])
def test_a_column_that_a_spreadsheet_mangled_must_be_left_out(write, cell):
    path = write(f'price,usertag\n1,10063\n2,"{cell}"\n')
    with pytest.raises(InputError, match=r"row 2 .*`usertag`.*spreadsheet.*--ignore usertag"):
        read_log(path)
    assert read_log(path, ReadOptions(ignore=("usertag",))).features == ()
    assert len(read_log(path, keep=lambda offered: ["price"])) == 2


def test_sound_lists_and_numbers_are_not_taken_for_mangled(write):
    path = write('tags,codes,size\n"10063,10075","101,002",1.5E+06\n"1,200","7,8",2\n')
    assert read_log(path).notes == ()
