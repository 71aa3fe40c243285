"""The progress file's gate blocks: written, and read back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

_HEADING = re.compile(r"## .*GATE-.*-(\d{1,6})\s*")
_BULLET = re.compile(r"[-*] ([A-Za-z ]+): (.*)")


@dataclass(frozen=True)
class GateLogEntry:
    number: int
    passed: str = "none"
    failed: str = "none"
    decisions: str = "none"
    written: str = "none"
    next_gate: str = ""
    code: str = ""  # only ours have it

    def lines(self, slug: str, now: datetime) -> list[str]:
        bullets = (f"- {label}: {getattr(self, name)}" for label, name in _LABELS.items())
        return [f"## {stamp(now)} - {gate_name(slug, self.number)}", *bullets, "---"]


_LABELS = {
    "Checks passed": "passed",
    "Checks failed": "failed",
    "User decisions": "decisions",
    "Remediation tasks written": "written",
    "Next gate": "next_gate",
    "Code checked": "code",
}


def read_gate_entries(log: str) -> Sequence[GateLogEntry]:
    found: list[tuple[int, dict[str, str]]] = []
    for line in log.removeprefix("\ufeff").splitlines():
        if heading := _HEADING.fullmatch(line[:400]):
            found.append((int(heading[1]), {}))
        elif found and (bullet := _BULLET.fullmatch(line)) and bullet[1] in _LABELS:
            found[-1][1].setdefault(_LABELS[bullet[1]], bullet[2].strip())
    return [GateLogEntry(number, **bullets) for number, bullets in found]


def gate_name(slug: str, number: int) -> str:
    return f"GATE-{slug}-{number:02}"


def stamp(now: datetime) -> str:
    return f"[{now:%Y-%m-%d %H:%M} UTC]"


def timestamp(now: datetime) -> str:
    return f"{now:%Y-%m-%dT%H:%M:%SZ}"
