import pytest

from jobs.contracts.requirements import Document
from jobs.plan.document import MAX_PLAN_BYTES, PlanError
from jobs.plan.find import REPORT_MARK, NoPlanError, changed_plans, find_plan, plan_at

PATTERNS = ("docs/plans/**",)
PROPOSAL = "## Plan\n\n1. Add it.\n2. Test it.\n"


def test_a_tools_folder_is_one_plan_and_the_bots_own_report_is_none(repo):
    plans = [
        ".kiro/specs/a/tasks.md",
        ".kiro/specs/a/design.md",
        "openspec/changes/b/specs/x/spec.md",
        "specs/c/plan.md",
    ]
    others = [
        "docs/plans/README.md",
        "openspec/changes/archive/d/tasks.md",
        "specs/e/notes.md",
        "templates/specs/f/plan.md",
        "web/node_modules/tool/specs/g/plan.md",
    ]
    with_mark = dict.fromkeys(["docs/plans/g_review.md", "docs/plans/h_review.md"], f"{REPORT_MARK}\n")
    change = repo.change({"docs/plans/g.md": PROPOSAL}, dict.fromkeys(plans + others, PROPOSAL) | with_mark)
    assert changed_plans(change, PATTERNS) == [
        ".kiro/specs/a",
        "docs/plans/h_review.md",
        "openspec/changes/b",
        "specs/c",
    ]
    assert len(find_plan(change, PATTERNS, "./.kiro/specs/a/").files) == 2
    with pytest.raises(NoPlanError, match="several plans"):
        find_plan(change, PATTERNS)


def test_without_a_plan_in_the_change_one_in_the_discussion_is_taken(repo):
    change = repo.change({}, {"src/a.ts": "1"})
    texts = [Document("description", "## Test plan\n\n- One\n- Two\n"), Document("comment", PROPOSAL)]
    plan = find_plan(change, PATTERNS, texts=texts)
    assert (plan.path, plan.in_repository) == ("comment", False)
    with pytest.raises(NoPlanError, match="No plan was found"):
        find_plan(change, PATTERNS, texts=texts[:1])


def test_what_cannot_be_reviewed_gets_a_plain_message(repo):
    (repo.path / "link.md").symlink_to("empty.md")
    head = repo.snapshot(
        {"empty.md": b"\xef\xbb\xbf \r\n", "binary.md": b"\0\xff\0", "big.md": "x" * (MAX_PLAN_BYTES + 1)}
    )
    messages = {
        "gone.md": "has no file",
        "empty.md": "is empty",
        "binary.md": "not a text file",
        "big.md": "the limit for a plan",
        "link.md": "is a symlink",
        "a/../../plan.md": "outside the repository",
        "/plan.md": "outside the repository",
    }
    for path, message in messages.items():
        with pytest.raises(PlanError, match=message):
            plan_at(head, path)
