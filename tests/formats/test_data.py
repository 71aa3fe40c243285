import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.data import MAX_JSONC_CHARACTERS, DataError, nested_strings, parse_data, parse_table, strings, table

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a/*,"\\}', max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("data_format", "text"),
    [
        ("json", '{"tool": {"name": "a//b"}}'),
        ("jsonc", '// top\n{"tool": {/* inner */ "name": "a//b",},}'),
        ("toml", '[tool]\nname = "a//b" # why'),
        ("ini", "[tool]\nname = old\nName = a//b # why"),
        ("yaml", "tool:\n  name: a//b"),
    ],
)
def test_every_format_gives_plain_data(data_format, text):
    assert parse_data(text, data_format) == {"tool": {"name": "a//b"}}


@pytest.mark.parametrize("data_format", ["json", "jsonc", "toml", "ini", "yaml"])
@pytest.mark.parametrize(
    "text", ["{", "[" * 5000, "[ // c\n" + "[" * 5000, "a = " + "[" * 5000 + "\n: ["], ids=range(4)
)
def test_broken_or_deeply_nested_text_is_one_kind_of_error(data_format, text):
    with pytest.raises(DataError, match=r"\w"):
        parse_data(text, data_format)
    assert parse_table(text, data_format) == {}


def test_only_json_with_comments_has_a_size_limit():
    text = json.dumps({"a": "x" * MAX_JSONC_CHARACTERS})
    assert "a" in parse_table(text, "jsonc")
    with pytest.raises(DataError, match="100,000 characters"):
        parse_data(f"// c\n{text}", "jsonc")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES)
def test_comments_do_not_change_a_value(value):
    assert parse_data(f"/* a */ {json.dumps(value, indent=1)} // b", "jsonc") == value


def test_accessors_read_the_wrong_shape_as_empty():
    data = {"a": {"b": ["x", 1, {"c": "y"}]}, "d": "z"}
    assert table(data, "a") == data["a"]
    assert table(data, "a", "b") == table(data, "d", "e") == parse_table("[1]", "json") == {}
    assert (strings(data["a"]["b"]), strings("z")) == (["x"], [])
    assert nested_strings(data) == ["z", "x", "y"]
