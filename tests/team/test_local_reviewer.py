"""Tasks that wait together, and what a task's review is held to."""

from contextlib import nullcontext

from jobs.contracts.base import silent
from jobs.team.local_reviewer import LocalReviewer
from jobs.team.store import TeamStateStore
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, criterion_met, criterion_not_met
from tests.team.team_repo import ONE, PRD, STATE, TWO, feature, task

THREE, DOC = "FEAT-shop-03", task("DOC-shop-01")  # which keeps the gate from being due
NO_TESTS = "verify: []\nrules: {untested-change: off, bug: off, todo: blocker}"


def rows(team_repo):
    files = TeamStateStore(team_repo.repo.path, team_repo.repo.path / STATE)
    reviewer = LocalReviewer(
        files, lambda: nullcontext(team_repo.request()), lambda: nullcontext(silent), lambda _: None
    )
    return {notice.task.id: notice.task for notice in reviewer.work()}


def test_a_criterion_that_two_tasks_share_is_judged_on_each_ones_own_work(team_repo, fake_model):
    team_repo.begin(task(ONE, criteria=["It is named"]), task(TWO, criteria=["It is named"]), DOC, policy=NO_TESTS)
    team_repo.work(ONE, feature("cart"))
    team_repo.work(TWO, {"src/till.py": "TILL = 1\n"})
    fake_model.otherwise(replies.nothing_found())
    criterion_met(fake_model, "named", cite("src/cart.py", 1, "NAME = 'cart'"))
    unmet = {"outcome": "not_met", "citations": [cite("src/till.py", 1, "TILL = 1")]}
    for asked in ("CriterionAnswer", "CriterionVerification"):
        fake_model.on(asked, unmet, seeing="TILL = 1")
    assert {name: row.result for name, row in rows(team_repo).items()} == {ONE: "pass", TWO: "fail"}


def test_a_refusal_about_one_task_does_not_hold_up_another(team_repo, fake_model):
    tasks = (
        task(task_id, criteria=[text])
        for task_id, text in ((ONE, "It is named"), (TWO, "It rings"), (THREE, "It sums"))
    )
    team_repo.begin(*tasks, DOC, policy=NO_TESTS)
    for task_id, name in ((ONE, "cart"), (TWO, "till"), (THREE, "bill")):
        team_repo.work(task_id, feature(name))
    fake_model.otherwise(replies.nothing_found())
    criterion_met(fake_model, "named", cite("src/cart.py", 1, "NAME = 'cart'"))
    criterion_not_met(fake_model, "sums", "Nothing adds up.", absent=["sum("])
    fake_model.on("CriterionAnswer", replies.refusal(), about="rings")
    assert {name: row.result for name, row in rows(team_repo).items()} == {ONE: "pass", TWO: "undecided", THREE: "fail"}
    assert team_repo.task(TWO) == task(TWO, "completed", ["It rings"])


def test_a_task_with_no_criteria_does_not_pass_while_its_spec_is_missing(team_repo):
    team_repo.begin(task(ONE, criteria=()), DOC, policy=NO_TESTS, prd_path=PRD)
    team_repo.work(ONE, feature("cart"))
    row = rows(team_repo)[ONE]
    assert (row.result, PRD in "".join(row.notes)) == ("undecided", True)


def test_a_task_does_not_answer_for_lines_that_a_merge_of_the_target_brought(team_repo):
    repo, old = team_repo.repo, "".join(f"V{number} = 1\n" for number in range(9))
    team_repo.begin(task(ONE, criteria=()), DOC, policy=NO_TESTS, base={"src/cart.py": old})
    team_repo.work(ONE, {"src/cart.py": f"{old}NAME = 1\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"src/cart.py": f"# TODO: tax\n{old}"})
    repo.git("switch", "--quiet", "feat-shop")
    repo.git("merge", "--quiet", "--no-edit", "main")
    assert rows(team_repo)[ONE].result == "pass"
