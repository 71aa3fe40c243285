import pkgutil
import subprocess
import sys

import pytest

import jobs.languages
from jobs.languages.registry import FULLY_SUPPORTED, LANGUAGES


def test_every_package_is_listed_and_says_whether_it_has_a_syntax_module():
    found = list(pkgutil.walk_packages(jobs.languages.__path__, "jobs.languages."))
    packages = {module.name.split(".")[2] for module in found if module.ispkg}
    with_syntax = {module.name.split(".")[2] for module in found if module.name.endswith(".syntax")}
    assert packages <= set(LANGUAGES)
    assert with_syntax == {language.name for language in FULLY_SUPPORTED}


@pytest.mark.parametrize("language", FULLY_SUPPORTED, ids=lambda language: language.name)
def test_a_fully_supported_language_uses_its_own_classes(language):
    modules = {type(part).__module__ for part in (language.syntax, language.lint, language.tests)}
    assert modules == {f"jobs.languages.{language.name}.syntax"}


def test_classifying_a_path_loads_no_parser():
    code = "import sys, jobs.languages.roles as r; r.role_of('a.py'); sys.exit('ast_grep_py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
