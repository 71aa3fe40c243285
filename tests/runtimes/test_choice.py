"""Which version a project asks for, and which of those at hand it gets."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Step
from jobs.contracts.requirements import RuntimeNeed, RuntimeRequirement
from jobs.discovery.runtimes import RuntimeSources, find_runtimes
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import runtime_named
from jobs.ecosystems.runtime import dotted, versions_in
from jobs.sandbox.installed_runtimes import InstalledRuntime
from jobs.sandbox.runtimes import choose

WORKFLOW = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("name", "text", "admitted", "refused"),
    [
        ("node", "v22", "22.0.0 22.9.1", "2.2.0 23.0.0"),
        ("node", "22.X", "22.9.1", "20.0.0"),
        ("node", "^20.19 || >=22.12", "20.19.0 24.0.0", "20.18.9 22.11.0"),
        ("node", "LTS/Iron", "20.1.0", "22.0.0"),
        ("python", "3.1", "3.1.5", "3.10.0"),
        ("python", "3.x", "3.11.7", "2.7.18"),
        ("python", ">=3.9, !=3.10.*, <4", "3.9.0 3.11.0", "3.8.9 3.10.2"),
        ("python", ">= 3.9 < 3.12", "3.11.9", "3.12.0"),
        ("python", ">=3.6.*", "3.11.7", "3.5.0"),
        ("python", "~=3.10", "3.13.0", "3.9.0"),
        ("python", "~2.7 || ^3.9", "2.7.18 3.13.0", "3.8.0 4.0.0"),
        ("python", "cpython@3.12", "3.12.1", "3.13.0"),
    ],
)
def test_ranges(name, text, admitted, refused):
    found = runtime_named(name).range_of(text)
    assert all(map(found.admits, versions_in(admitted)))
    assert not any(map(found.admits, versions_in(refused)))


@pytest.mark.parametrize("name", ["node", "python"])
@pytest.mark.parametrize("text", ["system", "pypy3.10", "3.13t", "--channel=x", "22; id", "../22", "1 " * 200, ","])
def test_what_is_no_version(name, text):
    assert runtime_named(name).range_of(text) is None


@given(st.sampled_from(["node", "python"]), st.text("0123456789.x*<>=!~^|, -v/", max_size=14))
def test_whatever_the_text_only_numbers_are_fetched(name, text):
    asked = []
    assert (
        choose(RuntimeNeed(name, required=(RuntimeRequirement(name, (text,), "x"),)), None, list, asked.append) is None
    )
    assert len(asked) <= 3
    assert all(dotted(start).replace(".", "").isdigit() for start in asked)


def installations(text):
    return [InstalledRuntime(Path(dotted(version)), version) for version in versions_in(text)]


@pytest.mark.parametrize(
    ("name", "preferred", "required", "installed", "online", "chosen", "fetches"),
    [
        ("node", "22,20,18", ">=18", "20.1.0 22.0.0", "22.9.0", "20.1.0", ""),
        ("node", "", ">=22", "20.1.0 24.0.0 22.1.0 22.2.0", "", "22.2.0", ""),
        ("node", "", ">=21", "20.1.0", "22.9.0 24.0.0", "22.9.0", "21 22"),
        ("node", "", "^20.19 || >=22.12", "20.1.0", "20.20.0", "20.20.0", "20"),
        ("node", "22", ">=18", "20.1.0", "22.9.0", "22.9.0", "22"),
        ("node", "22", ">=18", "20.1.0", "", "20.1.0", "22"),
        ("node", "22", "", "20.1.0", "", None, "22"),
        ("node", "lts/*", "", "20.1.0", "", "20.1.0", "24 25"),
        ("node", "", ">=22", "20.1.0", "", None, "22 23"),
        ("python", "3.12.4", "", "3.11.7 3.12.7", "3.12.4", "3.12.4", "3.12.4"),
        ("python", "3.12.4", "", "3.11.7 3.12.7", "", "3.12.7", "3.12.4"),
        ("python", "3.13,3.11,pypy3.10", ">=3.12", "3.11.7 3.13.0", "", "3.13.0", ""),
        ("python", "", ">=3.12,<4", "3.11.7", "3.14.0 3.12.9", "3.12.9", "3.12"),
        ("python", "", ">=3.6,<3.11", "3.11.7", "3.6.1 3.10.9", "3.10.9", "3.10"),
    ],
)
def test_the_choice(name, preferred, required, installed, online, chosen, fetches):
    """The first that is installed is the default."""
    asked = []

    def fetch(start):
        asked.append(dotted(start))
        return next((found for found in installations(online) if found.version[: len(start)] == start), None)

    need = RuntimeNeed(
        name,
        RuntimeRequirement(name, tuple(preferred.split(",")), "ci") if preferred else None,
        (RuntimeRequirement(name, (required,), "manifest"),) if required else (),
    )
    found = choose(need, installations(installed)[0], lambda: installations(installed), fetch)
    assert (found and dotted(found.version), asked) == (chosen, fetches.split())


def engines(text):
    return {"package.json": f'{{"engines": {{"node": "{text}"}}, "scripts": {{"test": "node --test"}}}}'}


@pytest.mark.parametrize(
    ("trusted", "in_ci", "change", "expected"),
    [
        ({".nvmrc": "22", **engines(">=18")}, "20", {}, ["20", ">=18"]),
        ({".nvmrc": "\ufeff# ours\r\nv22 # LTS\r\n", ".tool-versions": "nodejs 18"}, "", {}, ["v22"]),
        ({".tool-versions": "ruby 3.3\nnodejs 22.1.0\n"}, "", {}, ["22.1.0"]),
        ({".nvmrc": "system", ".python-version": "3.9", **engines(">=18")}, "", {}, [">=18"]),
        (engines("0.10.x"), "22", {}, ["22"]),
        ({".nvmrc": "22", **engines(">=18")}, "18 20 22", engines(">=22"), ["18 or 20 or 22", ">=22"]),
        (engines(">=18"), "20", engines(">=22"), [">=22"]),
        (engines(">=18"), "20", {".nvmrc": "22"}, ["22"]),
        (engines(">=18"), "20", {".nvmrc": "18"}, ["20", ">=18"]),
        (engines(">=22"), "", engines("18"), [">=22"]),
    ],
)
def test_what_a_project_asks_for(repo, trusted, in_ci, change, expected):
    commits = repo.snapshot({**engines(""), **trusted}), repo.snapshot({"a": "1", **change})
    workflows = [RuntimeRequirement("node", tuple(in_ci.split()), f"{WORKFLOW}:9")] if in_ci else []
    sources = (RuntimeSources(ProjectFiles(commit, list(change)), workflows) for commit in commits)
    [need], notes = find_runtimes([], [Step(run="npm test")], *sources)
    assert ([found.text for found in need.requirements], notes) == (expected, ())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project]\nrequires-python = ">=3.99"'),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = ">=3.99"'),
        ("setup.cfg", "[options]\r\npython_requires = >=3.99\r\n"),
        ("setup.py", "# python_requires='>=2'\nsetup(python_requires='>=3.99')"),
    ],
)
def test_explain_shows_a_manifests_requirement(repo, review, path, text):
    repo.commit({path: text, "test_a.py": "def test_a(): pass\n"})
    repo.write({"a.py": "x = 1\n"})
    [used] = review(command="explain").json["runtimes"]
    assert (used["wanted"], used["source"], used["version"]) == (">=3.99", f"{path}:2", None)
