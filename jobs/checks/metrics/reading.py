"""What became of one metric."""

from dataclasses import dataclass
from typing import Literal

from jobs.contracts.check_result import CheckResult

Standing = Literal["met", "missed", "left to a release", "not judged"]


@dataclass(frozen=True)
class Reading:
    standing: Standing
    observations: CheckResult
