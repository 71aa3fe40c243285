"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    """Only `fail` makes the command fail. `skip` is for what this user has not asked for."""

    check: str
    result: Literal["ok", "warn", "fail", "skip"]
    found: str
    cure: str = ""
