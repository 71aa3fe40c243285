"""What docs/architecture.md promises, beyond the order of imports, which import-linter holds."""

import ast
import re
from collections import Counter
from pathlib import Path

from jobs.ecosystems.registry import ecosystems
from jobs.languages.registry import LANGUAGES
from jobs.runners.registry import RUNNERS
from jobs.specs.registry import FORMATS

ROOT = Path(__file__).parents[1]
MODULES = {
    str(path.relative_to(ROOT)): ast.parse(path.read_text())
    for package in ("bot", "config", "jobs")
    for path in sorted((ROOT / package).rglob("*.py"))
}
PLUG_INS = ("jobs/languages/", "jobs/ecosystems/", "jobs/runners/")
GENERIC = {path: tree for path, tree in MODULES.items() if not path.startswith(PLUG_INS)}

# Every ecosystem uses the shell and pre-commit, which is also the id of a row of the gate.
SHARED = {"bash", "pre-commit"}
# Names that mean something else there.
ALLOWED = {
    ("config/checklists/format.py", "node"),  # the built-in plan checklists
    ("config/checklists/format.py", "python"),
    ("config/policy.py", "node"),  # the keys of `runtimes`, which the policy's schema lists
    ("config/policy.py", "python"),
    ("jobs/checks/tampering/settings.py", "standard"),  # a level of strictness
    ("jobs/discovery/workflow_scripts.py", "dart"),  # a package manager that has no ecosystem here
    ("jobs/sandbox/containers.py", "python"),  # the interpreter of our own helpers inside an image
}


def strings_in(tree):
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def imports_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_generic_code_names_no_language_ecosystem_runner_or_tool():
    names = {*LANGUAGES, *RUNNERS}
    for ecosystem in ecosystems():
        names |= {ecosystem.name, *ecosystem.manifests, *(tool.name for tool in ecosystem.tools)}
    named = {(path, name) for path, tree in GENERIC.items() for name in strings_in(tree) & names - SHARED}
    assert named == ALLOWED


def test_generic_code_reaches_plug_ins_only_through_their_registries():
    names = {*LANGUAGES, *RUNNERS, *(ecosystem.name for ecosystem in ecosystems())}
    own = "|".join(
        re.sub(r"\W", "_", name) for name in (*names, *(type(form).__module__.rpartition(".")[2] for form in FORMATS))
    )
    plug_in = re.compile(rf"jobs\.(?:languages|ecosystems|runners|specs)\.(?:{own})\b")
    outside = {path: tree for path, tree in GENERIC.items() if not path.startswith("jobs/specs/")}
    assert [(path, name) for path, tree in outside.items() for name in imports_in(tree) if plug_in.match(name)] == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
