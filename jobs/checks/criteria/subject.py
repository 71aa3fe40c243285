"""What is handed in for judgement, and what comes back."""

from dataclasses import dataclass, field

from config.policy import Policy
from jobs.contracts.check_result import CheckResult
from jobs.contracts.requirements import Criterion, Document
from jobs.contracts.task import Diagnosis, TaskSpec
from jobs.contracts.verdict import AcceptanceCheck, CommandRun, FileReading
from jobs.workspace.change import Change


@dataclass(frozen=True)
class Subject:
    """It holds no mechanical finding, so no answer of the model can clear one."""

    change: Change
    policy: Policy
    criteria: tuple[Criterion, ...] = ()  # only those that no command settles
    instructions: tuple[Document, ...] = ()  # from the trusted commit
    runs: tuple[CommandRun, ...] = ()
    title: str = ""
    description: str = ""
    spec: TaskSpec | None = None
    diagnosis: Diagnosis | None = None  # where given, the criteria are judged on it, and nothing else is judged


@dataclass(frozen=True)
class Judgement:
    checks: tuple[AcceptanceCheck, ...] = ()  # one for each criterion, in order
    observations: CheckResult = field(default_factory=CheckResult)
    files: tuple[FileReading, ...] = ()
