"""Campaigns and scores as people save them, and ids that a spreadsheet would run."""

import csv

import openpyxl
import polars as pl
import pytest

from bidwright.assignment import assign
from bidwright.assignment.audiences import read_audiences
from bidwright.assignment.campaigns import read_campaigns
from bidwright.errors import InputError

CAMPAIGNS = pl.DataFrame({"campaign": ["shoes", "sofas"], "budget": [1, 1]})


@pytest.mark.parametrize(
    "contents",
    [
        b'campaign,budget\nshoes,"10,000.00"\nsofas,500\n',
        b"Plan for March\r\n\r\nCampaign;Budget\r\nshoes;10.000,00\r\nsofas;500\r\nSumme;10.500,00\r\n",
        "campaign\tbudget\r\nshoes\t10.000,00 €\r\nsofas\t500,00 €\r\n".encode("utf-16"),
    ],
)
def test_campaigns(tmp_path, contents):
    (tmp_path / "campaigns.csv").write_bytes(contents)
    campaigns = read_campaigns(tmp_path / "campaigns.csv")
    assert (campaigns.names, campaigns.budgets.tolist()) == (("shoes", "sofas"), [10_000, 500])


def test_ten_thousand_is_not_taken_for_ten(tmp_path):
    (tmp_path / "campaigns.csv").write_text("campaign;budget\nshoes;10.000\nsofas;500\n")
    with pytest.raises(InputError, match=r"line 2.*'10\.000'.*decimals or thousands"):
        read_campaigns(tmp_path / "campaigns.csv")


def test_scores_in_a_workbook_with_totals(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Scores"],
        ["User", "Shoes", "Sofas"],
        ["007", 0.9, 0.1],
        [],
        [8, 0.2, 0.7],
        ["Total", 1.1, 0.8],
    ]:
        book.active.append(row)
    book.save(tmp_path / "scores.xlsx")
    result = assign(tmp_path / "scores.xlsx", CAMPAIGNS)
    assert result.frame.rows() == [("007", "shoes"), ("8", "sofas")]
    assert "a row of totals" in result.summary.notes[0]


def test_ids_stay_text_in_a_spreadsheet_and_come_back_as_they_were(tmp_path):
    written = {"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-2+3": "'-2+3", "+cmd": "'+cmd", "'=x": "''=x"}
    written |= {same: same for same in ("-42", "-1.5", "'tis", "a=b")}
    scores = pl.DataFrame({"user": list(written), "=shoes": range(len(written))})
    campaigns = pl.DataFrame({"campaign": ["=shoes"], "budget": [1]})
    for out in (tmp_path / "out.csv", tmp_path / "out.parquet"):
        assign(scores, campaigns, out)
        assert dict(read_audiences(out)) == dict.fromkeys(written, "=shoes")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[1:] == [[cell, "'=shoes"] for cell in written.values()]
