"""Find, verify, reproduce."""

from collections.abc import Sequence

from config.policy import Policy
from config.rules import SEVERITIES
from config.text import plural
from jobs.checks.bugs.answers import BugVerification, Suspect
from jobs.checks.bugs.findings import finding_for
from jobs.checks.bugs.inquiry import Inquiry, lenses_for
from jobs.checks.bugs.reproduce import Reproducer
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.progress import Progress, silent
from jobs.contracts.requirements import Document
from jobs.languages.roles import role_of
from jobs.model.material import gather, hidden_paths, portions
from jobs.model.model import Model
from jobs.model.sources import Sources
from jobs.sandbox.checkout import SandboxCheckout
from jobs.workspace.change import Change, FileChange

MAX_REPRODUCTIONS = 8


def hunt_bugs(
    model: Model,
    change: Change,
    policy: Policy,
    *,
    instructions: Sequence[Document],
    checkout: SandboxCheckout | None,
    progress: Progress = silent,
) -> CheckResult:
    """`bench` is at the head, and is used on this thread only. Without one, no bug is more than major."""
    sheets = [sheet for sheet in gather(change, policy.ignore).sheets if _is_searched(sheet.file)]
    searches = [(part, lens) for part in portions(sheets) for lens in lenses_for(part)]
    if not searches or not policy.is_on("bug"):
        return CheckResult()
    sources = Sources.of(change, documents=tuple(instructions), hidden=hidden_paths(policy))
    inquiry = Inquiry(model, change, sheets, sources)

    progress("Looking for bugs")
    found = model.each(lambda search: inquiry.search(*search), searches)
    suspects = list(dict.fromkeys(each for answer in found if not isinstance(answer, Undecided) for each in answer))
    if suspects:
        progress(f"Verifying {plural(len(suspects), 'suspected bug')}")
    verdicts = model.each(inquiry.verify, suspects)

    failures = tuple(each for each in (*found, *verdicts) if isinstance(each, Undecided))
    confirmed = [
        (suspect, verdict)
        for suspect, verdict in zip(suspects, verdicts, strict=True)
        if isinstance(verdict, BugVerification) and verdict.outcome == "confirmed"
    ]
    return CheckResult.join([CheckResult(undecided=failures), _weigh(change, confirmed, checkout)])


def _is_searched(file: FileChange) -> bool:
    return file.status != "deleted" and role_of(file.path) in ("source", "script")


def _weigh(
    change: Change, bugs: list[tuple[Suspect, BugVerification]], checkout: SandboxCheckout | None
) -> CheckResult:
    """One finding a line: the best proved, where several finders point at it."""
    reproducer = Reproducer(checkout, change) if checkout else None
    tests = list(dict.fromkeys(verdict.reproduction for _, verdict in bugs if verdict.reproduction))
    trials = {test: reproducer.run(test) for test in tests[:MAX_REPRODUCTIONS]} if reproducer else {}
    weighed = [
        finding_for(change, suspect.code, verdict, trials.get(verdict.reproduction) if verdict.reproduction else None)
        for suspect, verdict in bugs
    ]
    mildest_first = sorted(filter(None, weighed), key=lambda each: -SEVERITIES.index(each.severity))
    notes = []
    if refuted := weighed.count(None):
        notes.append(f"Dropped {plural(refuted, 'suspected bug')}, as a test written to show the fault passed.")
    if reproducer and len(tests) > MAX_REPRODUCTIONS:
        notes.append(f"Of {len(tests)} tests written to show bugs, the first {MAX_REPRODUCTIONS} were run.")
    return CheckResult(tuple({(it.path, it.line): it for it in mildest_first}.values()), notes=tuple(notes))
