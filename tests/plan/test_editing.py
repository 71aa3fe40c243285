"""The working copy, the guard against lost logic, and the way back to files."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.plan.document import Plan, PlanError, PlanFile, patch_between
from jobs.plan.draft import Draft
from jobs.plan.safe_edits import apply_without_loss
from tests.plan.support import PATH, draft_of

STEPS = ["1. Stop the writers.", "2. Copy the table.", "3. Switch over."]
LOGIC = ["If the copy fails, restore the backup.", "Lovely words. <!-- keep: asked for -->", "npm test", "失败时回滚"]
LINES = [
    "# Move",
    "",
    "It is lovely.",
    "",
    *STEPS,
    "",
    LOGIC[0],
    "",
    LOGIC[1],
    "",
    "```",
    LOGIC[2],
    "```",
    "",
    LOGIC[3],
]
DRAFT = draft_of("\n".join(LINES) + "\n")

texts = st.lists(st.sampled_from([*LINES, "1. Stop the writers. Copy the table.", "Short."]), max_size=4).map("\n".join)


@given(st.lists(st.integers(1, len(LINES)), min_size=2, max_size=8, unique=True).map(sorted), st.data())
def test_no_edits_can_lose_a_step_its_order_an_error_path_or_kept_text(bounds, data):
    ranges = zip(bounds[::2], bounds[1::2], strict=False)
    edits = [DRAFT.replacing(PATH, first, last - 1, data.draw(texts), "revision") for first, last in ranges]
    result, _ = apply_without_loss(DRAFT, edits)
    rest = (line.text for line in result.lines)
    assert all(any(step[3:-1] in text and text[0].isdigit() for text in rest) for step in STEPS)
    assert all(text in result.text(PATH) for text in LOGIC)


def test_prose_may_go_and_an_error_path_may_move():
    edits = [DRAFT.replacing(PATH, 3, 3, LOGIC[0], "revision"), DRAFT.replacing(PATH, 9, 10, "", "revision")]
    result, refused = apply_without_loss(DRAFT, edits)
    assert (refused, "It is lovely." in result.text(PATH), result.text(PATH).count(LOGIC[0])) == (0, False, 1)


def test_nothing_is_inserted_inside_a_code_block():
    assert "npm test\n```\n\nA note.\n" in DRAFT.edited([DRAFT.inserting(PATH, 14, "A note.", "note")]).text(PATH)


def test_an_edit_made_on_the_submitted_text_follows_what_has_replaced_its_line():
    revised = DRAFT.edited([DRAFT.replacing(PATH, 6, 6, "2. Copy.\n   Twice.", "revision")])
    result = revised.edited([DRAFT.inserting(PATH, 6, "   A note.", "note")])
    assert "   Twice.\n   A note.\n3. Switch" in result.text(PATH)


@pytest.mark.parametrize("saved", ["a\nb\n", "\ufeffa\r\nb\r\n", "a\r\nb\nc\n", "a\nb", "a\fz\nb\n"])
def test_the_patch_applies_and_the_file_is_saved_as_it_was(tmp_path, saved):
    name = "my plan é.md"
    plan = Plan(name, (PlanFile.read(name, saved.encode()),))
    draft = Draft.of(plan)
    revised = draft.edited([draft.replacing(name, 2, 2, "new", "revision")]).saved_as(plan)
    (tmp_path / name).write_bytes(saved.encode())
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch_between(plan, revised).encode(), check=True)
    assert (tmp_path / name).read_bytes() == revised[0].data
    assert revised[0].saved.removesuffix("\n") == saved.replace("b", "new").removesuffix("\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-be", "cp1252"])
def test_a_plan_is_the_same_plan_however_it_is_saved(encoding):
    data = ("\ufeff" * encoding.endswith("-be") + "# Café\r\n").encode(encoding)
    file = PlanFile.read(PATH, data)
    assert (Plan(PATH, (file,)).key, file.data) == (Plan(PATH, (PlanFile(PATH, "# Café\n"),)).key, data)


def test_a_plan_of_too_many_lines_is_refused_before_it_is_parsed():
    with pytest.raises(PlanError, match="30,000 lines, and the limit for a plan is 5,000"):
        draft_of("a\n" * 30_000)


def test_lines_that_git_cannot_count_are_refused():
    with pytest.raises(PlanError, match="CR alone"):
        draft_of("# Plan\r\r1. Ship.\r")
