import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright import InputError
from bidwright.assignment.audiences import Audiences, read_audiences


@given(st.dictionaries(st.text(max_size=3), st.text(max_size=2)), st.text(max_size=3))
def test_audiences_behave_as_the_dict_that_they_stand_for(plain, other):
    audiences = Audiences(
        pl.Series(list(plain), dtype=pl.String), pl.Series(list(plain.values()), dtype=pl.String)
    )
    assert dict(audiences) == plain
    assert len(audiences) == len(plain)
    assert audiences.get(other, 0) == plain.get(other, 0)
    assert (other in audiences) == (other in plain)


def test_ids_are_read_as_text_from_any_format(tmp_path):
    (tmp_path / "a.csv").write_text("User;Campaign\n007;01\n7;1\n")
    pl.DataFrame({"user": range(70_000), "campaign": 1458}).write_parquet(tmp_path / "a.parquet")
    assert dict(read_audiences(tmp_path / "a.csv")) == {"007": "01", "7": "1"}
    numbered = read_audiences(tmp_path / "a.parquet")
    assert dict(numbered) == {str(user): "1458" for user in range(70_000)}
    with pytest.raises(KeyError):
        numbered["007"]


def test_a_user_in_two_audiences_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("user,campaign\n007,a\n8,a\n007,b\n")
    with pytest.raises(InputError, match="user `007` more than once"):
        read_audiences(tmp_path / "a.csv")


def test_a_bidder_can_read_audiences_without_loading_jax():
    check = "import sys, bidwright.assignment.audiences; assert 'jax' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
