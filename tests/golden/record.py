"""Pins a release: `python -m tests.golden.record EXECUTABLE RELEASE [CASE...]` writes `releases/RELEASE/`."""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.golden.harness import RELEASES, SCHEMAS, load_cases, open_project, read_schema


def record_case(executable, case, folder):
    with open_project(executable, case, folder / "first") as project:
        runs = {command: project.run(command) for command in case["runs"]}
        stored = {place: {"files": project.stored(place)} for place in case.get("stored", ())}
    for place, entry in stored.items():
        with open_project(executable, case, folder / place) as project:
            project.restore(place, entry["files"])
            entry["result"] = project.run(case["stored"][place])
    return {"runs": runs, "stored": stored}


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    # A command's output may name the folder that it ran in.
    path.write_text(re.sub(rf"{re.escape(tempfile.gettempdir())}/[\w-]+", "TMP", json.dumps(data, indent=1)) + "\n")


def main(executable, release, *names):
    executable, cases = Path(executable).absolute(), load_cases()
    for name in () if names else SCHEMAS:
        save(RELEASES / release / "schemas" / f"{name}.json", read_schema(executable, name))
    for name in names or cases:
        with tempfile.TemporaryDirectory() as folder:
            save(RELEASES / release / f"{name}.json", record_case(executable, cases[name], Path(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
