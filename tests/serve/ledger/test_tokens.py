import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bidwright.serve.ledger import TOKEN_LIFETIME_S, Signer, Token

SIGNER = Signer(bytes(range(32)))
TOKEN = Token(2**52, 123_456, "shoes", 739_000, 2_130_000, 1.8e9, 1.8e9 + 60, "demo", "a", 9, 0.002, "f" * 16)

whole = st.integers(0, 2**63 - 1)
tokens = st.builds(
    Token,
    *(whole, whole, st.text(), whole, whole, st.floats(0, 4e9), st.floats(0, 4e9), st.text(), st.text()),
    *(whole, st.floats(0, 1e9), st.text(), st.tuples(whole, whole), st.booleans()),
)


@given(tokens)
def test_a_token_comes_back_whole_from_url_safe_text(token):
    text = SIGNER.sign(token)
    assert re.fullmatch(r"[A-Za-z0-9_-]+", text)
    assert SIGNER.verify(text, token.time) == token


def test_a_token_needs_its_key_and_lasts_the_stated_time():
    text = SIGNER.sign(TOKEN)
    assert len(text) < 150
    assert Signer(bytes(32)).verify(text, TOKEN.time) is None
    assert SIGNER.verify(text, TOKEN.time + TOKEN_LIFETIME_S) == TOKEN
    assert SIGNER.verify(text, TOKEN.time + TOKEN_LIFETIME_S + 1) is None


def test_no_edit_of_one_character_is_accepted():
    text = SIGNER.sign(TOKEN)
    edits = {
        text[:place] + new + text[place + cut :]
        for place in range(len(text) + 1)
        for new in ("", *"ABgw-_+/= \n\0é\ud800")
        for cut in (0, 1, len(text))
    }
    assert {edit for edit in edits if SIGNER.verify(edit, TOKEN.time)} == {text}


@settings(max_examples=300)
@given(st.text() | st.text("ABab01-_=", max_size=5000))
def test_any_other_text_is_refused(text):
    assert SIGNER.verify(text, 0) is None


@settings(max_examples=300)
@given(st.sampled_from([b"", b"\x01", b"\x01\x9e", b"\x02"]), st.binary(max_size=7))
def test_a_rightly_signed_body_of_another_shape_is_refused(start, rest):
    assert SIGNER.verify(SIGNER._seal(start + rest), 0) is None
