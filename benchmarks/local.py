"""What a local review costs before any command or model: `python -m benchmarks.local`.

The floor is a Python that starts and defines one pydantic model. `danger local` reviews the same diff, and needs npm.
Runs alternate, so that load slows all alike.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.danger import install_danger
from tests.support.repos import Repo

ROUNDS = 15
FILES = 10
FLOOR = "import pydantic\nclass Model(pydantic.BaseModel):\n    name: str"


def module(number, functions):
    body = "".join(f"def step_{number}_{at}(value):\n    return value + {at}\n\n\n" for at in range(functions))
    return body + "STEPS = [" + ", ".join(f"step_{number}_{at}" for at in range(functions)) + "]\n"


def make_change(repo):
    files = {f"src/part_{number}.py": module(number, 20) for number in range(FILES)}
    repo.commit({".github/verdictbot.yml": "verify: []\n", "README.md": "# Parts\n\nSee `src/`.\n", **files})
    repo.branch()
    repo.commit({f"src/part_{number}.py": module(number, 25) + "# TODO: split\n" for number in range(FILES)})


def measure(command, folder, env):
    """Seconds, and the peak memory of its largest process in MiB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status or not (FLOOR in command or output.count(b"todo") >= FILES):
        sys.exit(f"{command} failed, or missed a file's TODO")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    review = [str(Path(sys.executable).parent / "verdictbot"), "review"]
    commands = {
        "floor": [sys.executable, "-c", FLOOR],
        "review": review,
        "review --format json": [*review, "--format", "json"],
    }
    # As after an install: with compiled modules, and with no model.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "PYTHON"))}
    with tempfile.TemporaryDirectory() as scratch, Repo(Path(scratch) / "repo") as repo:
        make_change(repo)
        commands["danger local"] = install_danger(Path(scratch) / "danger")
        rounds = [{name: measure(timed, repo.path, env) for name, timed in commands.items()} for _ in range(ROUNDS + 1)]
    medians = {name: statistics.median(timings[name][0] for timings in rounds[1:]) for name in commands}
    print(f"A change of {FILES} files; the median of {ROUNDS} runs; load {os.getloadavg()[0]:.1f}")
    for name, seconds in medians.items():
        peak = max(timings[name][1] for timings in rounds[1:])
        print(f"{name:22} {seconds * 1000:6.0f} ms {seconds / medians['floor']:5.1f} x floor {peak:5.0f} MiB")


if __name__ == "__main__":
    main()
