"""Problems of form in a folder of decision records: missing sections, one-way links, and a wrong index."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from jobs.checks.adrs.folders import AdrFolder
from jobs.contracts.findings import Finding, Phrase
from jobs.formats.adr import Adr, AdrPart

_RECORDS_FOR_A_CONVENTION = 3


@dataclass(frozen=True)
class FormProblem:
    key: str  # the same before and after a change, even one that renames the record
    path: str
    line: int
    issue: str
    suggestion: str

    @property
    def finding(self) -> Finding:
        return Finding.of(
            "adr-sync", self.issue, anchor=self.key, suggestion=self.suggestion, path=self.path, line=self.line
        )


@dataclass(frozen=True)
class AdrConventions:
    """What a folder's records have followed so far. No more than that is required of a new one."""

    parts: tuple[AdrPart, ...] = get_args(AdrPart)
    is_indexed: bool = True


def conventions_of(folder: AdrFolder) -> AdrConventions:
    records = folder.records
    parts = [part for part in AdrConventions.parts if folder.template is None or _asks_for(folder.template, part)]
    if len(records) < _RECORDS_FOR_A_CONVENTION:
        return AdrConventions(tuple(parts))
    listed = sum(any(row.lists(record) for row in folder.index) for record in records)
    lacking = {part: sum(part not in record.parts for record in records) for part in AdrConventions.parts}
    usual = [part for part, count in lacking.items() if count < max(2, len(records) / 4)]
    return AdrConventions(tuple(usual), is_indexed=listed * 2 > len(records) or not folder.index)


def _asks_for(template: Adr, part: AdrPart) -> bool:
    """A template's sections may be empty, or marked as optional on their line or the one above."""
    lines = template.text.lower().split("\n")
    marks = (f"{above} {line}" for above, line in zip(["", *lines], lines, strict=False) if part in line)
    first = next(marks, None)
    return part in template.parts if first is None else "optional" not in first


def find_problems(folder: AdrFolder, conventions: AdrConventions) -> list[FormProblem]:
    problems = [problem for record in folder.records for problem in _missing_parts(record, conventions)]
    problems += [problem for record in folder.records for problem in _one_way_links(record, folder.records)]
    return problems + list(_index_problems(folder, conventions))


def _missing_parts(record: Adr, conventions: AdrConventions) -> Iterator[FormProblem]:
    for part in conventions.parts:
        if part not in record.parts:
            fix = "Add a line such as `Status: Accepted`." if part == "status" else f"Add a `{part.title()}` section."
            yield FormProblem(f"{record.number} {part}", record.path, 1, f"{_name(record)} states no {part}.", fix)


def _one_way_links(record: Adr, records: Sequence[Adr]) -> Iterator[FormProblem]:
    claims = [(Phrase(key="is superseded by"), "Supersedes", link) for link in record.superseded_by]
    # Until a proposal is accepted, the record that it would replace stands as it is.
    if record.status not in ("proposed", "rejected"):
        claims += [(Phrase(key="supersedes"), "Superseded by", link) for link in record.supersedes]
    for verb, answer, link in claims:
        others = [other for other in records if other.number == link.number]
        if not others:
            issue, fix = f"record {link.number}, which is not in its folder", "Correct the number."
        elif not any(other.names(record) for other in others):
            issue = f"{_name(others[0])}, which does not link back"
            fix = f"Write `{answer} {posixpath.basename(record.path)}` in the status of {_name(others[0])}."
        else:
            continue
        key = f"{record.number} {verb.key} {link.number}"
        yield FormProblem(key, record.path, link.line, f"{_name(record)} {verb.text} {issue}.", fix)


def _index_problems(folder: AdrFolder, conventions: AdrConventions) -> Iterator[FormProblem]:
    index = folder.index_path
    if index is None or not folder.index:
        return
    for record in folder.records if conventions.is_indexed else ():
        if not any(row.number == record.number for row in folder.index):
            issue = f"{_name(record)} is missing from the index."
            yield FormProblem(f"{record.number} listed", record.path, 1, issue, f"Add it to `{index}`.")
    for row in folder.index:
        listed = next((record for record in folder.records if row.lists(record)), None)
        # A row with no link may only reserve its number.
        if listed is None and (row.target or row.status not in (None, "proposed")):
            named = f"`{posixpath.basename(row.target)}`" if row.target else f"record {row.number}"
            issue = f"The index lists {named}, and there is no such file."
            yield FormProblem(f"{row.number} exists", index, row.line, issue, "Correct the entry, or remove it.")
        elif listed and row.status and listed.status and row.status != listed.status:
            issue = f"The index has {_name(listed)} as {row.status}, and the record says {listed.status}."
            yield FormProblem(f"{row.number} status agrees", index, row.line, issue, "Give both the same status.")


def _name(record: Adr) -> str:
    return f"`{posixpath.basename(record.path)}`"
