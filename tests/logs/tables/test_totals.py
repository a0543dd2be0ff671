import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.logs.tables import open_tables, streams

BODY = "campaign,budget\nShell,100.4\nBP,200.4\n"


def read(path):
    [table] = open_tables(path, ["campaign", "budget"])
    return table.read({"campaign": pl.String})


@pytest.mark.parametrize("block_bytes", [16, 32, 1000])
@pytest.mark.parametrize("footer", ["Total,300.8\n", "TOTAL:,301", '"Total: all campaigns",$300.80\r\n\r\n'])
def test_a_row_that_sums_the_others_is_left_out_with_a_note(write, footer, block_bytes, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    rows = read(write(BODY + footer))
    assert rows.frame["campaign"].to_list() == ["Shell", "BP"]
    assert "a row of totals, which is left out" in rows.notes[0]


def test_totals_are_found_under_a_wide_table(write):
    lines = [
        ["campaign", *range(1000)],
        ["a", *[0.125] * 1000],
        ["b", *[0.5] * 1000],
        ["Sum", *[0.625] * 1000],
    ]
    rows = read(write("".join(",".join(map(str, line)) + "\n" for line in lines)))
    assert rows.frame["campaign"].to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (BODY + "Total,5\nEsso,0\nTotal,305.8\n", "Total"),
        (BODY + "Esso,1\n,5\n", None),
        ("id,campaign,budget\n1,a,1\n2,b,2\n5,Total,9\n", "Total"),
        (BODY + "Total Wine,300.8\n", "Total Wine"),
        ("user,campaign\nann,shoes\nsum,sofas\n", "sofas"),
    ],
)
def test_a_name_that_only_looks_like_totals_is_data(write, text, last):
    rows = read(write(text))
    assert (rows.frame.height, rows.frame["campaign"][-1], rows.notes) == (text.count("\n") - 1, last, ())


@pytest.mark.parametrize("rest", ["Total,150\n", "Subtotal,300.8\nEsso,1\nSubtotal,1\n"])
def test_a_total_that_is_no_sum_is_refused(write, rest):
    with pytest.raises(InputError, match=r"row of totals \('(Subt|T)otal'\).*if it is data"):
        read(write(BODY + rest))


@pytest.mark.parametrize(
    "text",
    [
        "campaign,budget\nTotal,7\na,1\nb,2\nc,4\n",
        "campaign,budget\na,1\nb,2\nc,4\n,7\n",
        "id,campaign,budget\n1,a,1\n2,b,2\n3,c,4\n4,Total,7\n",
    ],
)
def test_totals_on_top_or_with_no_label_first(write, text):
    rows = read(write(text))
    assert rows.frame["campaign"].to_list() == ["a", "b", "c"]
    assert rows.place(0).endswith("(line 3)" if "\nTotal" in text else "(line 2)")
