import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import InputError
from bidwright.serve.ledger import GoogleKeys, Price, read_price

# The sample keys and prices of Google's guide to decrypting price confirmations.
KEYS = GoogleKeys.from_base64(
    "skU7Ax_NL5pPAFyKdkfZjZz2-VhIN8bjj1rVFOaJ_5o=", "arO23ykdNqUQ5LEoQ0FVmPkBd7xB5CO89PDZlSjpFxo="
)
MICROS = {
    "YWJjMTIzZGVmNDU2Z2hpN7fhCuPemCce_6msaw": 100,
    "YWJjMTIzZGVmNDU2Z2hpN7fhCuPemCAWJRxOgA": 1900,
    "YWJjMTIzZGVmNDU2Z2hpN7fhCuPemC32prpWWw": 2700,
}


@pytest.mark.parametrize(
    ("text", "nanos"),
    [
        ("2.13", 2_130_000),
        ("0", 0),
        (" 70 ", 70_000_000),
        (".5", 500_000),
        ("1.0E-4", 100),
        ("0.3000000004", 300_000),
    ],
)
def test_a_cpm_is_read_exactly(text, nanos):
    assert read_price(text) == Price(nanos)


@given(st.integers(0, 10**15))
def test_every_price_of_six_decimals_is_exact(nanos):
    assert read_price(f"{nanos // 10**6}.{nanos % 10**6:06}").nanos == nanos


@pytest.mark.parametrize(
    ("flag", "texts"),
    [
        ("no_price", [None, "", " "]),
        ("audit", ["AUDIT", "audit"]),
        ("unexpanded", ["${AUCTION_PRICE}", "%24%7BAUCTION_PRICE%7D", "%%WINNING_PRICE%%"]),
        ("unreadable", ["-1", "nan", "inf", "1,5", "1_0", "1e99", "1e999999999", "٣", "9" * 5000]),
    ],
)
@pytest.mark.parametrize("keys", [None, KEYS])
def test_an_unknown_price_is_never_zero(flag, texts, keys):
    assert {read_price(text, keys) for text in texts} == {Price(None, flag)}


@pytest.mark.parametrize(("text", "micros"), MICROS.items())
def test_googles_examples_are_micros_for_one_impression(text, micros):
    assert read_price(text, KEYS) == read_price(text + "==", KEYS) == Price(micros * 1000)
    assert read_price(text[:25] + "A" + text[26:], KEYS) == Price(None, "unreadable")


def test_an_exchange_that_encrypts_is_not_believed_in_the_clear():
    assert read_price("0.01", KEYS) == Price(None, "unreadable")


@given(st.text() | st.text("0123456789.eE-+") | st.text("Aa0_-", min_size=38, max_size=38))
def test_any_text_gives_a_price_or_a_flag(text):
    for price in (read_price(text), read_price(text, KEYS)):
        assert (price.nanos is None) == bool(price.flag)


def test_a_mistyped_key_is_named():
    with pytest.raises(InputError, match="integrity key"):
        GoogleKeys.from_base64("A" * 43, "short")
