"""What the dependency cache saves: `python -m benchmarks.setup [CASE...]`. Needs the worker's package mirrors.

Each round times a setup with no cache (cold), one that fills an empty cache (first), and one of another commit (warm).
A time covers the checkout and the setup. A command then has to pass, which loads what was installed.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from config.policy import SandboxPolicy, Step
from jobs.contracts.requirements import Command
from jobs.sandbox.base import default_sandbox
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from jobs.workspace.git import Repository, run_git
from jobs.workspace.snapshot import Snapshot

_NODE = {"express": "4", "eslint": "9", "jest": "29", "typescript": "5"}
_PYTHON = ["flask", "sqlalchemy", "requests", "pytest"]
_PACKAGE = {"package.json": json.dumps({"name": "app", "version": "1.0.0", "dependencies": _NODE})}
_PYPROJECT = {
    "pyproject.toml": f'[project]\nname = "app"\nversion = "1"\ndependencies = {json.dumps(_PYTHON)}\n'
    'description = "An app"\n[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n',
    "src/app/__init__.py": "",
}
_GET_PNPM = "npm install -g --prefix ~/.local pnpm@9"
_VENV = "python3 -m venv ~/venv"


@dataclass(frozen=True)
class Case:
    files: dict[str, str]
    lock: str
    setup: str
    proof: str


CASES = {
    "npm": Case(_PACKAGE, "npm install --package-lock-only --ignore-scripts", "npm ci", "jest --version"),
    "pnpm": Case(
        _PACKAGE, "npx -y pnpm@9 install --lockfile-only", f"{_GET_PNPM} && pnpm install --frozen-lockfile", "tsc -v"
    ),
    "pip": Case(
        {"requirements.txt": "\n".join(_PYTHON)}, "", f"{_VENV} && pip install -r requirements.txt", "flask --version"
    ),
    "pip-project": Case(_PYPROJECT, "", f"{_VENV} && pip install .", "python -c 'import flask, app.added'"),
    "uv": Case(_PYPROJECT, "uv lock", "uv sync", "uv run python -c 'import flask, app.added'"),
}


def commit(folder: Path, files: dict[str, str], lock: str = "") -> str:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    if lock:
        subprocess.run(lock.split(), cwd=folder, check=True, capture_output=True)
    identity = {"user.name": "author", "user.email": "author@example.invalid"}
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=Change"]):
        run_git(arguments, cwd=folder, config=identity)
    return run_git(["rev-parse", "HEAD"], cwd=folder).decode().strip()


def set_up(case: Case, trusted: Snapshot, head: Snapshot, scope: str | None) -> float:
    setup = [Command(Step(run=case.setup), "benchmark")]
    recipe = SandboxConfig(default_sandbox, SandboxPolicy(), setup, trusted.commit, trusted=trusted, scope=scope)
    with SandboxCheckout(recipe, head) as checkout:
        started = time.perf_counter()
        setup_error = checkout.setup_error
        seconds = time.perf_counter() - started
        proof = checkout.run(Command(Step(run=case.proof), "benchmark"))
        if setup_error or proof.result != "pass" or bool(scope) != bool(checkout.setup_runs[0].note):
            raise SystemExit(f"The setup did not go as meant: {checkout.setup_runs} {proof}")
    return seconds


def measure(case: Case, rounds: int) -> list[float]:
    """The medians of cold, first and warm."""
    with TemporaryDirectory() as folder, Repository(Path(folder, ".git")) as repository:
        steps = ((case.files, case.lock), ({"src/app/added.py": ""}, ""), ({"notes.txt": ""}, ""))
        trusted, one, other = [Snapshot(repository, commit(Path(folder), *step)) for step in steps]
        times = [
            [set_up(case, trusted, head, scope) for head, scope in ((one, None), (one, name), (other, name))]
            for name in (f"{folder} {number}" for number in range(rounds))
        ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    with TemporaryDirectory() as data_dir:
        os.environ["VERDICTBOT_DATA_DIR"] = data_dir
        default_sandbox().check()
        for name in given.cases or CASES:
            cold, first, warm = measure(CASES[name], given.rounds)
            times = f"cold {cold:.1f} s, first {first:.1f} s, warm {warm:.1f} s"
            print(f"{name}: {times} ({warm / cold:.0%} of cold) at load {os.getloadavg()[0]:.0f}", flush=True)


if __name__ == "__main__":
    main()
