import pytest

from bidwright.errors import InputError
from bidwright.planning.history.read import read_history


@pytest.mark.parametrize(
    "days", [("Apr 2, 2024", "Mar 13, 2024"), ("2-Apr-24", "13-Mar-24"), ("02.04.2024", "13.03.2024")]
)
def test_a_history_as_a_spreadsheet_saves_it_with_the_latest_day_first(tmp_path, days):
    rows = [(day, stage, f"{3 - at}.00{stage},5 €", 1, 1) for at, day in enumerate(days) for stage in (1, 2)]
    rows = [("Spend",), (), ("Round", "Stage", "Budget", "Cost", "Value"), *rows, ("Total", "", "", 4, 4)]
    path = tmp_path / "history.txt"
    path.write_bytes("".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode("utf-16"))
    assert read_history(path).rounds.budget.tolist() == [[[2001.5, 2002.5], [3001.5, 3002.5]]]


@pytest.mark.parametrize("label", ["Total", "Summe", "Gesamt", "Average"])
def test_each_rounds_totals_are_not_taken_for_a_stage(tmp_path, label):
    rows = "".join(f"{day},am,1,1,1\n{day},pm,2,2,2\n{day},{label},3,3,3\n" for day in (1, 2))
    (tmp_path / "history.csv").write_text(f"round,stage,budget,cost,value\n{rows}")

    with pytest.raises(InputError, match=f"`stage` named {label}"):
        read_history(tmp_path / "history.csv")
