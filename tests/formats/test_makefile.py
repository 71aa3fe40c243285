import pytest

from jobs.formats.makefile import read_targets


@pytest.mark.parametrize(
    ("text", "checked"),
    [
        ("test:\n\t@check\n", ["check"]),
        ("test: ;check\n", ["check"]),
        ("test:\n\t@-check\n", []),
        ("test: ; -check\n", []),
        ("QUIET = -\ntest:\n\t$(QUIET)check\n", []),
        ("MAKEFLAGS += -i\ntest:\n\tcheck\n", []),
        (".SHELLFLAGS = -ec\ntest:\n\tcheck\n", ["set -eo pipefail; check"]),
    ],
)
def test_only_lines_that_can_fail_make_are_checked(text, checked):
    target = read_targets(text)["test"]
    assert (target.recipe, target.checked_recipe) == (["check"], checked)
