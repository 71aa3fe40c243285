import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.text import sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" ", []),
        ("Run it. Does it pass?\nYes!", ["Run it.", "Does it pass?", "Yes!"]),
        ("Edit a.py, e.g. its name, i.e. `x`; then stop.", ["Edit a.py, e.g. its name, i.e. `x`; then stop."]),
        ("先测试。再发布。", ["先测试。", "再发布。"]),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


def test_a_semicolon_ends_a_sentence_only_when_asked():
    assert sentences("Adds a; b comes later. Done", at_semicolons=True) == ["Adds a;", "b comes later.", "Done"]


@settings(derandomize=True, deadline=None)
@given(st.text("ae.g;!。 \n"), st.booleans())
def test_only_white_space_is_lost(text, at_semicolons):
    parts = sentences(text, at_semicolons=at_semicolons)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(part and part == part.strip() for part in parts)
