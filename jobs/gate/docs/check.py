"""Check 1, `docs-alignment`."""

from collections.abc import Sequence

from config.policy import Policy
from config.text import plural
from jobs.contracts.duties import Criterion
from jobs.contracts.findings import Observations
from jobs.contracts.verdict import Examined
from jobs.gate.briefing import product_files, sources_for
from jobs.gate.docs.judge import judge_docs
from jobs.gate.docs.pages import read_pages
from jobs.gate.docs.stale import dead_links, stale_mentions
from jobs.gate.outcome import conclude, few
from jobs.model.model import Model
from jobs.workspace.change import Change


def check_docs(change: Change, policy: Policy, *, criteria: Sequence[Criterion], model: Model | None) -> Examined:
    pages = list(read_pages(change.head, policy))
    if not pages:
        headline = "The repository has no README, CONTRIBUTING or docs to check."
        return conclude("docs-alignment", Observations(), headline=headline, applies=False)

    stale = stale_mentions(change, pages)
    seen = [Observations(tuple(stale), notes=few(list(dead_links(change, pages))))]
    headline = f"Nothing that the change removes is still named in {plural(len(pages), 'page')}"
    sources = sources_for(change, policy)
    if model is None:
        headline += "; with no model, only names were checked"
    elif product_files(change, sources):
        seen.append(judge_docs(model, change, sources, pages, criteria, stale))
        headline += ", and the model found nothing untrue or missing"
    return conclude("docs-alignment", Observations.join(seen), headline=f"{headline}.")
