"""All that a model judges in one review. What matters most is asked first, in case the budget runs out."""

import math
from dataclasses import replace

import yaml

from config.text import plural
from jobs.checks.conventions import Fault, LineJudge
from jobs.checks.criteria.criteria import CriterionJudge, unjudged
from jobs.checks.criteria.subject import Judgement, Subject
from jobs.checks.task_spec import judge_spec
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.contracts.progress import Progress, silent
from jobs.contracts.requirements import Document
from jobs.contracts.task import Diagnosis
from jobs.contracts.verdict import FileReading
from jobs.model.connect import NO_MODEL
from jobs.model.fence import fence, fence_document
from jobs.model.material import ModelInput, Omission, gather, hidden_paths, portions
from jobs.model.model import Model
from jobs.model.overview import show_facts
from jobs.model.sources import Sources

_DESCRIPTION_CHARACTERS = 8_000


def judge(model: Model | None, subject: Subject, progress: Progress = silent) -> Judgement:
    if model is None:
        return _without_a_model(subject)
    material = gather(subject.change, subject.policy.ignore)
    sources = Sources.of(subject.change, runs=subject.runs, hidden=hidden_paths(subject.policy))
    shown, words = show_facts(subject.change, sources), _authors_words(subject)

    if subject.diagnosis:
        diagnosis = _as_document(subject.diagnosis)
        sources, shown = replace(sources, documents=(diagnosis,)), (*shown, fence_document("diagnosis", diagnosis))
        return _criteria(CriterionJudge(model, sources, shown, words, "review/of-a-diagnosis"), subject, progress)

    criteria = _criteria(CriterionJudge(model, sources, shown, words, "review/of-a-change"), subject, progress)
    spec = CheckResult()
    if subject.spec:
        progress("Holding the change against its TaskSpec")
        spec = judge_spec(model, subject.spec, subject.policy, sources, shown, words)
    # Without the runs, an answer about one part does not depend on the others.
    line_sources = replace(sources, runs=(), documents=subject.instructions)
    lines = _lines(LineJudge(model, subject.change, subject.policy, line_sources), material, progress)
    return Judgement(criteria.checks, CheckResult.join([criteria.observations, spec, lines.observations]), lines.files)


def _authors_words(subject: Subject) -> tuple[str, ...]:
    """For first readings only. Being told that a change is sound makes a model see fewer faults."""
    words = f"{subject.title}\n\n{subject.description}".strip()[:_DESCRIPTION_CHARACTERS]
    return (fence("description", words),) if words else ()


def _without_a_model(subject: Subject) -> Judgement:
    checks = tuple(unjudged(criterion, NO_MODEL.reason) for criterion in subject.criteria)
    left_out = [plural(len(checks), "acceptance criterion", "acceptance criteria")] if checks else []
    if not subject.diagnosis:
        left_out += ["whether the TaskSpec was followed"] if subject.spec else []
        left_out += ["the conventions in the project's instructions"] if subject.instructions else []
        left_out += ["the code for bugs that syntax alone cannot show"]
    note = f"No model is configured, so nothing judged {'; or '.join(left_out)}."
    return Judgement(checks, CheckResult(notes=(note,) if left_out else ()))


def _criteria(criterion_judge: CriterionJudge, subject: Subject, progress: Progress) -> Judgement:
    if subject.criteria:
        progress(f"Judging {plural(len(subject.criteria), 'criterion', 'criteria')}")
    rulings = criterion_judge.model.each(criterion_judge.rule_on, subject.criteria)
    failures = dict.fromkeys(ruling.failure for ruling in rulings if ruling.failure)
    return Judgement(tuple(ruling.check for ruling in rulings), CheckResult(undecided=tuple(failures)))


def _lines(line_judge: LineJudge, material: ModelInput, progress: Progress) -> Judgement:
    parts = portions([sheet for sheet in material.sheets if sheet.file.added_lines])
    if parts:
        progress(f"Reading the change in {plural(len(parts), 'part')}")
    unread = {sheet.file.path: "it gains no lines" for sheet in material.sheets if not sheet.file.added_lines}
    unread |= {omission.file.path: omission.reason for omission in material.omissions}
    undecided = [_gap(omission) for omission in material.omissions if omission.is_gap]
    suspects: dict[tuple[str, int, str, str], Fault] = {}
    for part, reading in zip(parts, line_judge.model.each(line_judge.read, parts), strict=True):
        if isinstance(reading, Undecided):
            undecided.append(reading)
            unread |= {sheet.file.path: f"the model gave no usable answer ({reading.code})" for sheet in part}
        else:
            suspects |= {_identity(fault): fault for fault in reading}
    if suspects:
        progress(f"Verifying {plural(len(suspects), 'suspected fault')}")
    verified = line_judge.model.each(line_judge.verify, [suspects[identity] for identity in sorted(suspects)])
    paths = (file.path for file in line_judge.change.files)
    return Judgement(
        observations=CheckResult.join([CheckResult(undecided=tuple(undecided)), *verified]),
        files=tuple(FileReading(path=path, read=path not in unread, reason=unread.get(path)) for path in paths),
    )


def _identity(fault: Fault) -> tuple[str, int, str, str]:
    return fault.code.path, fault.code.line, fault.rule, fault.broken_rule.place if fault.broken_rule else ""


def _gap(omission: Omission) -> Undecided:
    cause = f"The model could not read `{omission.file.path}`: {omission.reason}."
    return Undecided(code="unread-source", reason=f"{cause} If it needs no review, add it to `ignore` in the policy.")


def _as_document(diagnosis: Diagnosis) -> Document:
    fields = diagnosis.model_dump(mode="json", exclude_none=True)
    return Document("diagnosis", yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=math.inf))
