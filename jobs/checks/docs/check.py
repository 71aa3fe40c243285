"""Check 1, `docs-alignment`."""

from collections.abc import Sequence

from config.policy import Policy
from config.text import plural
from jobs.checks.base import Check
from jobs.checks.docs.judge import judge_docs
from jobs.checks.docs.pages import read_pages
from jobs.checks.docs.stale import dead_links, stale_mentions
from jobs.checks.gate_result import conclude, few
from jobs.checks.model_context import product_files, sources_for
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Criterion
from jobs.model.model import Model
from jobs.workspace.change import Change


def check_docs(change: Change, policy: Policy, *, criteria: Sequence[Criterion], model: Model | None) -> CheckResult:
    pages = list(read_pages(change.head, policy))
    if not pages:
        headline = "The repository has no README, CONTRIBUTING or docs to check."
        return conclude("docs-alignment", CheckResult(), headline=headline, applies=False)

    stale = stale_mentions(change, pages)
    seen = [CheckResult(tuple(stale), notes=few(list(dead_links(change, pages))))]
    headline = f"Nothing that the change removes is still named in {plural(len(pages), 'page')}"
    sources = sources_for(change, policy)
    if model is None:
        headline += "; with no model, only names were checked"
    elif product_files(change, sources):
        seen.append(judge_docs(model, change, sources, pages, criteria, stale))
        headline += ", and the model found nothing untrue or missing"
    return conclude("docs-alignment", CheckResult.join(seen), headline=f"{headline}.")


def _run(context: ReviewContext) -> CheckResult:
    if context.model:
        context.progress("Checking the docs")
    return check_docs(context.change, context.policy, criteria=context.inputs.criteria, model=context.model)


CHECK = Check("docs-alignment", _run, needs=("model",))
