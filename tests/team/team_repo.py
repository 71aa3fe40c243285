"""A hyperteam at work on a real branch: the lead's and the workers' side of the state file."""

import json

import pytest

from jobs.context.request import ReviewRequest
from tests.support.cli import POLICY

STATE, LOG, PRD = (f"plans/feat-shop-{name}" for name in ("team-state.json", "progress.txt", "prd.md"))
ONE, TWO, GATE = "FEAT-shop-01", "FEAT-shop-02", "GATE-shop-01"
VERIFIED = "The project's verification command passes"


def task(task_id, status="pending", criteria=(VERIFIED,), **fields):
    reviewed = status == "validated"
    return {
        "id": task_id,
        "title": f"Title of {task_id}",
        "description": "A story.\n\n**Acceptance Criteria:**\n\n"
        + "".join(f"- [ ] {criterion}\n" for criterion in criteria),
        "type": task_id.partition("-")[0],
        "role_hint": "builder",
        "status": status,
        "blocked_by": [],
        "native_task_id": None,
        "started_at": None,
        "completed_at": None,
        "reviewed": reviewed,
        "review_result": "PASS" if reviewed else None,
        "review_notes": [] if reviewed else None,
        "reviewed_at": None,
        **fields,
    }


def state_text(*tasks, iterations=0, **metadata):
    metadata = {"branch": "feat-shop", "slug": "shop", **metadata}
    return json.dumps({"metadata": metadata, "tasks": tasks, "gate_iterations": iterations}, indent=2) + "\n"


def feature(name):
    return {f"src/{name}.py": f"NAME = {name!r}\n", f"tests/{name}.txt": f"{name}\n"}


class TeamRepo:
    """Verification fails while a file named `broken` exists. README.md names `src/legacy.py`."""

    def __init__(self, repo):
        self.repo = repo

    def begin(self, *tasks, policy="verify: [test ! -e broken]", ignored=True, base=None, **more):
        files = {POLICY: policy, "README.md": "Start with `src/legacy.py`.\n", "src/legacy.py": "OLD = 1\n"}
        self.repo.commit(files | ({".gitignore": "plans/\n"} if ignored else {}) | (base or {}))
        self.repo.branch("feat-shop")
        self.repo.write({STATE: state_text(*tasks, **more)})

    def work(self, task_id, files, status="completed"):
        """As a lead who sends the task out, and a worker who hands it in."""
        sha = self.repo.commit(files, f"[{task_id}] - Work")
        self.edit(task_id, status=status, **({} if status == "validated" else {"reviewed": False}))
        return sha

    def edit(self, task_id, **fields):
        state = self.state
        next(entry for entry in state["tasks"] if entry["id"] == task_id).update(fields)
        draft = self.repo.path.parent / "draft.json"
        draft.write_text(json.dumps(state, indent=2) + "\n")
        draft.replace(self.repo.path / STATE)

    def task(self, task_id):
        return next(entry for entry in self.state["tasks"] if entry["id"] == task_id)

    @property
    def state(self):
        return json.loads((self.repo.path / STATE).read_text())

    @property
    def log(self):
        path = self.repo.path / LOG
        return path.read_text() if path.exists() else ""

    @property
    def state_files(self):
        return (self.repo.path / STATE).read_bytes(), self.log

    def request(self, **more):
        """Commits all, and gives the branch as a pull request."""
        if self.repo.git("status", "--porcelain"):
            self.repo.commit(message="Keep the books")
        base, head = self.repo.git("rev-parse", "main", "HEAD").split()
        return ReviewRequest(self.repo.repository, "shop", base, head, base, **{"branch": "feat-shop", **more})


@pytest.fixture
def team_repo(repo):
    return TeamRepo(repo)
