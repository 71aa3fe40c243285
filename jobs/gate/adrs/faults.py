"""What is amiss in a folder of decision records, as far as their form shows."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from jobs.contracts.findings import Finding
from jobs.documents.adr import Adr, Link, Part
from jobs.documents.adr_folders import AdrFolder

_RECORDS_THAT_MAKE_A_HABIT = 3


@dataclass(frozen=True)
class Fault:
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
class Habits:
    """What a folder's records have kept to so far. A new record is held to no more than that."""

    parts: tuple[Part, ...] = get_args(Part)
    is_indexed: bool = True


def habits_of(folder: AdrFolder) -> Habits:
    records = folder.records
    parts = [part for part in Habits.parts if folder.template is None or _has(folder.template, part)]
    if len(records) < _RECORDS_THAT_MAKE_A_HABIT:
        return Habits(tuple(parts))
    listed = sum(any(row.lists(record) for row in folder.index) for record in records)
    usual = [part for part in Habits.parts if sum(part in record.parts for record in records) * 2 > len(records)]
    return Habits(tuple(usual), is_indexed=listed * 2 > len(records) or not folder.index)


def _has(template: Adr, part: Part) -> bool:
    """A template's sections may be empty."""
    return part in template.parts or part in template.text.lower()


def find_faults(folder: AdrFolder, habits: Habits) -> list[Fault]:
    faults = [fault for record in folder.records for fault in _missing_parts(record, habits)]
    faults += [fault for record in folder.records for fault in _one_way_links(record, folder.records)]
    return faults + list(_index_faults(folder, habits))


def _missing_parts(record: Adr, habits: Habits) -> Iterator[Fault]:
    for part in habits.parts:
        if part not in record.parts:
            cure = "Add a line such as `Status: Accepted`." if part == "status" else f"Add a `{part.title()}` section."
            yield Fault(f"{record.number} {part}", record.path, 1, f"{_name(record)} states no {part}.", cure)


def _one_way_links(record: Adr, records: Sequence[Adr]) -> Iterator[Fault]:
    def fault(link: Link, issue: str, cure: str) -> Fault:
        pair = sorted((record.number or 0, link.number))
        return Fault(f"{pair[0]} and {pair[1]} linked", record.path, link.line, f"{_name(record)} {issue}.", cure)

    # Until a proposal is accepted, the record that it would replace stands as it is.
    in_force = record.status not in ("proposed", "rejected")
    for verb, links in (("is superseded by", record.superseded_by), ("supersedes", record.supersedes)):
        for link in links:
            others = [other for other in records if other.number == link.number]
            if not others:
                yield fault(link, f"{verb} record {link.number}, which is not in its folder", "Correct the number.")
            elif verb == "supersedes" and in_force and not any(_gives_way(other, record) for other in others):
                cure = f"Set the status of {_name(others[0])} to `Superseded by {posixpath.basename(record.path)}`."
                yield fault(link, f"{verb} {_name(others[0])}, whose status does not say so", cure)
            elif verb != "supersedes" and not any(other.names(record) for other in others):
                cure = f"Add `Supersedes {posixpath.basename(record.path)}` to the status of {_name(others[0])}."
                yield fault(link, f"{verb} {_name(others[0])}, which does not link back", cure)


def _gives_way(old: Adr, new: Adr) -> bool:
    return old.status not in ("accepted", "proposed") and old.names(new)


def _index_faults(folder: AdrFolder, habits: Habits) -> Iterator[Fault]:
    index = folder.index_path
    if index is None or not folder.index:
        return
    for record in folder.records if habits.is_indexed else ():
        if not any(row.number == record.number for row in folder.index):
            issue = f"{_name(record)} is missing from the index."
            yield Fault(f"{record.number} listed", record.path, 1, issue, f"Add it to `{index}`.")
    for row in folder.index:
        listed = next((record for record in folder.records if row.lists(record)), None)
        if listed is None:
            named = f"`{posixpath.basename(row.target)}`" if row.target else f"record {row.number}"
            issue = f"The index lists {named}, and there is no such file."
            yield Fault(f"{row.number} exists", index, row.line, issue, "Correct the entry, or remove it.")
        elif row.status and listed.status and row.status != listed.status:
            issue = f"The index has {_name(listed)} as {row.status}, and the record says {listed.status}."
            yield Fault(f"{row.number} status agrees", index, row.line, issue, "Give both the same status.")


def _name(record: Adr) -> str:
    return f"`{posixpath.basename(record.path)}`"
