"""A Python project's test files, and the command that runs them."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from jobs.ecosystems.base import ProjectCommand, in_non_project_folder
from jobs.ecosystems.files import ProjectFiles, is_within, join, parent
from jobs.ecosystems.python.requirements import requirement_files
from jobs.languages.python import LANGUAGE as PYTHON
from jobs.languages.roles import role_of

_PYTEST_CONFIGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def find_tests(files: ProjectFiles, folder: str) -> list[str]:
    """The test files under a folder, by their paths from there."""
    inside = (path for path in files.with_added if PYTHON.is_test_file(path) and is_within(path, folder))
    paths = (posixpath.relpath(path, folder) for path in inside if role_of(path) != "vendored")
    return [path for path in paths if not in_non_project_folder(re.sub(r"(?:^|(?<=/))tests?/", "", path))]


def command_for_tests(files: ProjectFiles, folder: str, tests: Sequence[str], launcher: str) -> ProjectCommand:
    config = pytest_config(files, folder)
    source = files.place(config, "pytest") if config else join(folder, tests[0])
    if not config and (manage := files.first(folder, "manage.py")):
        return ProjectCommand(f"{launcher}python manage.py test", folder, manage)
    if not config and (arguments := _unittest_arguments(files, folder, tests)) is not None:
        return ProjectCommand(f"{launcher}python3 -m unittest{arguments}", folder, source)
    words = ["python", "-m", "pytest", *_pytest_targets(files, folder, tests)]
    return ProjectCommand(launcher + shlex.join(words), folder, source)


def has_testpaths(files: ProjectFiles, folder: str) -> bool:
    return any("testpaths" in files.text(join(folder, name)) for name in _PYTEST_CONFIGS)


def pytest_config(files: ProjectFiles, folder: str) -> str | None:
    """A file that shows that the project uses pytest."""
    names = (*_PYTEST_CONFIGS, "setup.py", *(name for name, _ in requirement_files(files, folder)))
    naming = next((path for name in names if "pytest" in files.text(path := join(folder, name))), None)
    return naming or files.first(folder, "pytest.ini", "conftest.py", "tests/conftest.py")


def _pytest_targets(files: ProjectFiles, folder: str, tests: Sequence[str]) -> Sequence[str]:
    """Left alone, pytest would miss a `tests.py`, and would collect examples and nested projects too."""
    if has_testpaths(files, folder):
        return []
    if not any(re.search(r"test_|_test", posixpath.basename(test)) for test in tests):
        return tests
    collected = {path for path in files.with_added if re.search(r"(?:^|/)test_[^/]*\.py$", path)}
    others = collected - {join(folder, test) for test in tests}
    return sorted({test.partition("/")[0] for test in tests}) if any(is_within(path, folder) for path in others) else []


def _unittest_arguments(files: ProjectFiles, folder: str, tests: Sequence[str]) -> str | None:
    """The arguments with which unittest finds every one of these tests, if it can."""
    texts = [files.text(path) for test in tests if (path := join(folder, test)) in files]
    if not texts or any("unittest" not in text or re.search(r"pytest|^def test", text, re.M) for text in texts):
        return None
    starts = {_first_plain_folder(files, folder, parent(test)) for test in tests}
    if len(starts) > 1 or not all(posixpath.basename(test).startswith("test") for test in tests):
        return None
    return "" if starts == {"."} else f" discover -s {shlex.quote(starts.pop())}"


def _first_plain_folder(files: ProjectFiles, project: str, folder: str) -> str:
    """Discovery descends into packages only, so it must start here."""
    while folder != "." and join(project, f"{folder}/__init__.py") in files:
        folder = parent(folder)
    return folder
