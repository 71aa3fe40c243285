"""The check `docs-alignment`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from config.policy import Policy
from config.text import plural
from jobs.checks.base import Check
from jobs.checks.docs.pages import read_pages
from jobs.checks.docs.stale import dead_links, stale_mentions
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Criterion
from jobs.model.sources import Sources, is_product_file
from jobs.verdict.gate import limit_notes, with_gate_row
from jobs.workspace.change import Change

if TYPE_CHECKING:
    from jobs.model.model import Model


def check_docs(change: Change, policy: Policy, *, criteria: Sequence[Criterion], model: "Model | None") -> CheckResult:
    pages = list(read_pages(change.head, policy))
    if not pages:
        headline = "The repository has no README, CONTRIBUTING or docs to check."
        return with_gate_row("docs-alignment", CheckResult(), headline=headline, applies=False)

    stale = stale_mentions(change, pages)
    results = [CheckResult(tuple(stale), notes=limit_notes(list(dead_links(change, pages))))]
    headline = f"Nothing that the change removes is still named in {plural(len(pages), 'page')}"
    sources = Sources.of(change, policy)
    if model is None:
        headline += "; with no model, only names were checked"
    elif any(map(is_product_file, sources.changed_files)):
        from jobs.checks.docs.judge import judge_docs

        results.append(judge_docs(model, sources, pages, criteria, stale))
        headline += ", and the model found nothing untrue or missing"
    return with_gate_row("docs-alignment", CheckResult.join(results), headline=f"{headline}.")


def _run(context: ReviewContext) -> CheckResult:
    if context.model:
        context.progress("Checking the docs")
    return check_docs(context.change, context.policy, criteria=context.inputs.criteria, model=context.model)


CHECK = Check("docs-alignment", _run, needs=("model",))
