import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.text import decode, is_binary

WITH_BOM = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"), max_size=8).filter(lambda t: t[:1] != "\0")
SEEDED = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(
    "text", ["", "é", "✓", "Ã©", "😀", "+/v8 a", "# coding: koi8-r\né", "x\n" * 300_000 + "é"], ids=len
)
def test_valid_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


@SEEDED
@given(TEXT, st.sampled_from(WITH_BOM))
def test_a_byte_order_mark_and_crlf_change_nothing(text, encoding):
    saved = ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)
    assert decode(saved) == decode(text.encode()) == text
    assert not is_binary(saved)


@pytest.mark.parametrize("text", ["é", "x = 'ü'\n", "“naïve” — €5\n", "x\n" * 300_000 + "é"], ids=len)
def test_windows_1252(text):
    assert decode(text.encode("cp1252")) == text


@SEEDED
@given(st.binary(max_size=12))
def test_any_bytes_keep_the_lines_that_git_counts(data):
    assert decode(b"a" + data + b"\r\f\x85\n").count("\n") == data.count(b"\n") + 1


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"// \0 a comment\nalert(1)\n", False),
        (b"caf\xe9", False),
        (b"\x89PNG\0 and more bytes", True),
        (b"a\0\0", True),
    ],
)
def test_only_many_nuls_or_a_nul_among_invalid_bytes_mean_binary(data, expected):
    assert is_binary(data) is expected
