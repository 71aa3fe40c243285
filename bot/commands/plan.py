"""`verdictbot plan`"""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import click

from bot.options import env_file_option, format_option, read_input, repository_options
from bot.terminal import progress_on_stderr, show
from config.errors import UsageError
from config.policy import Policy
from config.settings.base import StorageSettings
from jobs.context.policy import read_policy
from jobs.contracts.plan import OpenQuestion
from jobs.contracts.requirements import Document
from jobs.model.connect import connect
from jobs.plan.checkpoint import FileStore
from jobs.plan.document import Plan
from jobs.plan.engine import Outcome, review_plan
from jobs.plan.find import REPORT_MARK, NoPlanError, report_path
from jobs.plan.local import likeliest_plan, personal_standards, plan_named
from jobs.plan.request import PlanRequest, Reply
from jobs.report.escape import printable
from jobs.report.plan_markdown import plan_scorecard
from jobs.workspace.change import compare
from jobs.workspace.local import LocalRepository, open_local
from jobs.workspace.snapshot import Snapshot

_EXITS = {"pass": 0, "fail": 1, "inconclusive": 4}
_HOW_TO_ANSWER = "`--answer TEXT`, or go on with `--override REASON`"


@click.command("plan")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@repository_options
@click.option("--focus", metavar="TEXT", help="What the critic is to examine, in place of its four criteria.")
@click.option("--description", type=click.Path(path_type=Path), metavar="FILE", help="The request, in your own words.")
@click.option("--mine", is_flag=True, help="You wrote the plan yourself, so its choices need no other backing.")
@click.option("--answer", metavar="TEXT", help="Answer the open question of an earlier run.")
@click.option("--override", metavar="REASON", help="Go on without resolving that question.")
@click.option("--write", is_flag=True, help="Save the revision over the plan, and the scorecard as <name>_review.md.")
@format_option("markdown")
@env_file_option
def command(
    *,
    path: Path | None,
    repo: Path,
    base: str | None,
    head: str | None,
    focus: str | None,
    description: Path | None,
    mine: bool,
    answer: str | None,
    override: str | None,
    write: bool,
    output: str,
) -> int:
    """Review a plan until it converges, and propose a revision.

    PATH is a file or a folder. Without it: the plan that the change touches, or else the newest.
    """
    if answer is not None and override is not None:
        raise UsageError("Give --answer or --override, not both.")
    reply = (
        _reply("answer", answer)
        if answer is not None
        else _reply("override", override)
        if override is not None
        else None
    )
    texts = (Document("description", read_input(description, "--description")),) if description else ()
    with open_local(repo, base, head) as local:
        trusted = Snapshot(local.repository, local.base)
        policy = read_policy(trusted)
        plan = _plan(local, path, texts, policy, head is None)
        request = PlanRequest(
            plan=plan,
            head=Snapshot(local.repository, local.head),
            trusted=trusted,
            policy=policy,
            focus=(focus or "").strip() or None,
            user_words=tuple(each for each in texts if each.source != plan.path),  # A plan cannot vouch for itself.
            written_by_user=mine,
            personal_standards=personal_standards(local.root),
        )
        outcome = _review(request, str(local.root), reply)
    review = outcome.review
    is_written = write and not review.question and bool(outcome.revised)
    if write and not review.question:
        _write(plan, outcome, local.root)
    if output == "json":
        click.echo(review.model_dump_json(indent=2))
    elif output == "markdown":
        click.echo(_scorecard(outcome), nl=False)
    else:
        from jobs.report.plan_terminal import plan_report

        show(plan_report(review, is_written=is_written))
    return _EXITS[review.result]


def _plan(
    local: LocalRepository, path: Path | None, texts: tuple[Document, ...], policy: Policy, is_working_tree: bool
) -> Plan:
    repository = local.repository
    base = Snapshot(repository, repository.merge_base(local.base, local.head) or local.base)
    head = Snapshot(repository, local.head)
    if path is None:
        try:
            return likeliest_plan(compare(base, head), local.root, policy.plan.paths, texts)
        except NoPlanError as error:
            if not _is_someone_there():
                raise
            path = Path(click.prompt(printable(str(error)), prompt_suffix="\n> ", err=True))
    return plan_named(head, local.root, path, is_working_tree=is_working_tree)


def _review(request: PlanRequest, scope: str, reply: Reply | None) -> Outcome:
    model, store = connect(scope, request.policy.budget_usd), FileStore(StorageSettings.load().data_dir, scope)
    while True:
        with progress_on_stderr() as progress:
            outcome = review_plan(request, model, store, progress, reply)
        if outcome.review.question is None or not _is_someone_there():
            return outcome
        reply = _ask(outcome.review.question)


def _is_someone_there() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _ask(question: OpenQuestion) -> Reply:
    asked = f"{printable(question.text)}\nType an answer, or `override REASON`, or nothing to go on without one."
    text: str = click.prompt(asked, default="", show_default=False, prompt_suffix="\n> ", err=True).strip()
    word, _, reason = text.partition(" ")
    if word.lower() == "override":
        return _reply("override", reason.strip() or click.prompt("Reason", err=True))
    return _reply("answer" if text else "pass", text)


def _reply(kind: Literal["answer", "override", "pass"], text: str) -> Reply:
    return Reply(kind, text, "the user", datetime.now(UTC))


def _scorecard(outcome: Outcome) -> str:
    return plan_scorecard(outcome.review, sys.maxsize, apply="`--write`", answer=_HOW_TO_ANSWER)


def _write(plan: Plan, outcome: Outcome, root: Path) -> None:
    """Nothing is written unless all of it can be, over files that are still as they were reviewed."""
    if not plan.in_repository and not Path(plan.path).is_absolute():
        raise UsageError("--write needs a plan in a file of its own. --format json gives the patch.")
    folder = root if plan.in_repository else Path(plan.path).parent
    report, reviewed = folder / report_path(plan.path), {file.path: file for file in plan.files}
    for file in outcome.revised:
        target, old = folder / file.path, reviewed[file.path]
        if target.resolve() != target or not target.is_file() or not old.is_saved_as(target.read_bytes()):
            raise UsageError(f"{target} is not the text that was reviewed, so nothing was written.")
    if report.resolve() != report or (report.exists() and not report.read_bytes().startswith(REPORT_MARK.encode())):
        raise UsageError(f"{report} is not a review by verdictbot, so nothing was written. Move it away.")
    try:
        report.write_bytes(f"{REPORT_MARK}\n{_scorecard(outcome)}".encode(errors="replace"))
        for file in outcome.revised:
            (folder / file.path).write_bytes(file.data)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None
    click.echo(
        printable(f"Wrote {', '.join([*(file.path for file in outcome.revised), report_path(plan.path)])}"), err=True
    )
