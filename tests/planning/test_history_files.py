import pytest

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
