"""Tasks that wait together, and what a task's review is held to."""

from contextlib import nullcontext

from jobs.contracts.progress import silent
from jobs.team.files import TeamFiles
from jobs.team.reviewer import Reviewer
from tests.fakes.model import replies
from tests.fakes.model.scripts import cite, criterion_met, criterion_not_met
from tests.team.squad import ONE, PRD, STATE, TWO, feature, task

THREE, DOC = "FEAT-shop-03", task("DOC-shop-01")  # which keeps the gate from being due
NO_TESTS = "verify: []\nrules: {untested-change: off, bug: off, todo: blocker}"


def rows(squad):
    files = TeamFiles(squad.repo.path, squad.repo.path / STATE)
    reviewer = Reviewer(files, lambda: nullcontext(squad.request()), lambda: nullcontext(silent), lambda _: None)
    return {each.task.id: each.task for each in reviewer.work()}


def test_a_criterion_that_two_tasks_share_is_judged_on_each_ones_own_work(squad, fake_model):
    squad.begin(task(ONE, criteria=["It is named"]), task(TWO, criteria=["It is named"]), DOC, policy=NO_TESTS)
    squad.work(ONE, feature("cart"))
    squad.work(TWO, {"src/till.py": "TILL = 1\n"})
    fake_model.otherwise(replies.nothing_found())
    criterion_met(fake_model, "named", cite("src/cart.py", 1, "NAME = 'cart'"))
    unmet = {"outcome": "not_met", "citations": [cite("src/till.py", 1, "TILL = 1")]}
    for asked in ("CriterionAnswer", "CriterionVerification"):
        fake_model.on(asked, unmet, seeing="TILL = 1")
    assert {name: row.result for name, row in rows(squad).items()} == {ONE: "pass", TWO: "fail"}


def test_a_refusal_about_one_task_does_not_hold_up_another(squad, fake_model):
    tasks = (
        task(each, criteria=[text]) for each, text in ((ONE, "It is named"), (TWO, "It rings"), (THREE, "It sums"))
    )
    squad.begin(*tasks, DOC, policy=NO_TESTS)
    for each, name in ((ONE, "cart"), (TWO, "till"), (THREE, "bill")):
        squad.work(each, feature(name))
    fake_model.otherwise(replies.nothing_found())
    criterion_met(fake_model, "named", cite("src/cart.py", 1, "NAME = 'cart'"))
    criterion_not_met(fake_model, "sums", "Nothing adds up.", absent=["sum("])
    fake_model.on("CriterionAnswer", replies.refusal(), about="rings")
    assert {name: row.result for name, row in rows(squad).items()} == {ONE: "pass", TWO: "undecided", THREE: "fail"}
    assert squad.task(TWO) == task(TWO, "completed", ["It rings"])


def test_a_task_with_no_criteria_does_not_pass_while_its_spec_is_missing(squad):
    squad.begin(task(ONE, criteria=()), DOC, policy=NO_TESTS, prd_path=PRD)
    squad.work(ONE, feature("cart"))
    row = rows(squad)[ONE]
    assert (row.result, PRD in "".join(row.notes)) == ("undecided", True)


def test_a_task_does_not_answer_for_lines_that_a_merge_of_the_target_brought(squad):
    repo, old = squad.repo, "".join(f"V{number} = 1\n" for number in range(9))
    squad.begin(task(ONE, criteria=()), DOC, policy=NO_TESTS, base={"src/cart.py": old})
    squad.work(ONE, {"src/cart.py": f"{old}NAME = 1\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"src/cart.py": f"# TODO: tax\n{old}"})
    repo.git("switch", "--quiet", "feat-shop")
    repo.git("merge", "--quiet", "--no-edit", "main")
    assert rows(squad)[ONE].result == "pass"
