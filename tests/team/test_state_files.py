import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.team.json_edit import drop, put
from jobs.team.state_files import BrokenStateError, parse_state_files
from tests.team.team_repo import ONE, TWO, state_text, task

TEXTS = st.text('a"\\,:[]{} \né😀', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers(2, 99) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
STYLES = st.sampled_from([{"indent": 2}, {"indent": 4}, {"indent": "\t"}, {}, {"separators": (",", ":")}])


@given(st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3), TEXTS, VALUES, STYLES, st.sampled_from(["\n", "\r\n"]))
def test_an_edit_reads_as_if_the_files_own_writer_had_made_it(fields, key, value, style, end):
    def saved(fields):
        text = json.dumps({"tasks": [fields], "last": 1}, ensure_ascii=False, **style)
        return "\ufeff" + (text + "\n").replace("\n", end)

    edited = put(saved(fields), ("tasks", 0, key), value)
    assert json.loads(edited[1:]) == json.loads(saved(fields | {key: value})[1:])
    if '["' not in saved(fields) or "indent" not in style:
        assert edited == saved(fields | {key: value})
    if key not in fields:
        assert drop(edited, ("tasks", 0, key)) == saved(fields)


def test_what_no_writer_would_give_again_stays_as_it_was():
    text = '{\n   "n" : 1.50e3,\n   "ids": ["a"],  "b":"\\u00e9\\/"\n}'
    assert put(text, ("ids",), ["a", "é"]) == text.replace('["a"]', '["a", "\\u00e9"]')


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("", "line 1 is not valid JSON"),
        ("[]", "it should be an object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"tasks": []}', "`metadata` is missing"),
        ('{"metadata": {"slug": "a"}, "tasks": {}}', "`tasks` should be a list"),
        ('{"tasks": [], "tasks": []}', "the key `tasks` appears twice"),
        (state_text(iterations="4"), "`gate_iterations` should be a valid integer"),
        (state_text(iterations=-1), "`gate_iterations` should be greater"),
        (state_text(task(ONE, reviewed="no")), "`tasks[0].reviewed`"),
        (state_text(task(ONE), task(TWO, type="BUG")), "`tasks[1].type`"),
        (state_text(task(ONE), task(ONE)), "`tasks[1].id` repeats that of `tasks[0]`"),
        (state_text().encode("utf-16"), "not saved as UTF-8"),
        (" " * 3_000_000, "over the limit of 2 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_state_is_refused_with_its_cause(saved, named):
    with pytest.raises(BrokenStateError) as refusal:
        parse_state_files("state.json", saved if isinstance(saved, bytes) else saved.encode(), "")
    assert named in str(refusal.value)


def test_a_state_saved_on_windows_in_other_letter_case_means_the_same():
    clean, typed = state_text(task(ONE, "completed")), state_text(task(ONE, "Completed", type="feat"))
    state_files = parse_state_files("a", ("\ufeff" + typed.replace("\n", "\r\n")).encode(), "Started")
    assert state_files.state == parse_state_files("a", clean.encode(), "").state
    assert state_files.with_lines("Done").log == "Started\nDone\n"
