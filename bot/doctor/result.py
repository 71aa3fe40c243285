"""The result of one of the doctor's checks."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class DoctorResult:
    """Only `fail` makes the command fail. `skip` is for what this user has not set up."""

    check: str
    result: Literal["ok", "warn", "fail", "skip"]
    found: str
    fix: str = ""
