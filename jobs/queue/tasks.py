"""What can be on the agenda. A task names a thing; its handler reads that thing's present state."""

from typing import Literal

from jobs.contracts.base import Value

# Each lane has workers of its own, so that an hour of tests never delays a comment, nor a long plan review the tests.
Lane = Literal["desk", "reviews", "plans"]
Kind = Literal["pull", "group", "commit", "check", "issue", "forget", "recover", "review", "plan"]

_LONG_KINDS: dict[Kind, Lane] = {"review": "reviews", "plan": "plans"}


class Stored(Value):
    """Whatever is kept in Redis."""

    version: Literal[1] = 1


class Repo(Value):
    installation: int
    id: int
    name: str  # owner/name

    @property
    def account(self) -> str:
        return self.name.partition("/")[0].lower()


class Task(Stored):
    """At most one worker has a task at a time, which makes it the only writer of whatever the task names."""

    kind: Kind
    repo: Repo
    ref: str = ""  # a number, a commit or a run's id

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.ref}"

    @property
    def key(self) -> str:
        return f"{self.repo.id}/{self.name}"

    @property
    def lane(self) -> Lane:
        return _LONG_KINDS.get(self.kind, "desk")

    def beside(self, kind: Kind, ref: str | int = "") -> "Task":
        """Another task in the same repository."""
        return Task(kind=kind, repo=self.repo, ref=str(ref))

    def case_of(self, subject: str) -> "Task":
        """The pull request or merge group behind a view's subject: `pull/12`, `plan/12` or `group/<commit>`."""
        kind, _, ref = subject.partition("/")
        return self.beside("group" if kind == "group" else "pull", ref)


RECOVERY = Task(kind="recover", repo=Repo(installation=0, id=0, name=""))
