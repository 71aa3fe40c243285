import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.tampering.tracing import commands_that_count

COUNTING = [
    "check",
    "check && echo done",
    "check || exit 1\necho done",
    "check || { echo failed; exit 1; }\necho done",
    "set -e\ncheck\necho done",
    "set -euo pipefail\ncheck | tee log\necho done",
    "set -o errexit\ncheck\necho done",
    "check\nstatus=$?\necho done\nexit $status",
    "check || failed=1\nexit ${failed:-0}",
    "if ! check; then exit 1; fi\necho done",
    'if [ -n "$NEVER_SET" ]; then exit 0; fi\ncheck',
    '[ -n "$NEVER_SET" ] && exit 0\ncheck',
    "main() { check; }\nmain",
    "(exit 0); check",
    "check > /dev/null 2>&1",
    "for round in 1; do check || exit 1; done; echo done",
    "check & wait $!",
]
IGNORING = [
    "check || true",
    "check || :",
    "check || exit 0",
    "check || echo failed",
    "check || { echo failed; exit 0; }",
    "check; exit 0",
    "check; true",
    "check\necho done",
    "check | tee /dev/null",
    "check &",
    "exit 0\ncheck",
    "exit 0 && check",
    "true || check",
    "echo skipped # check",
    "set -e\nset +e\ncheck\necho done",
    "if false; then check; fi",
    "if check; then echo passed; fi",
    "trap 'exit 0' EXIT\ncheck",
    "sh -c 'check || true'",
    "(check) 2>&1 || true",
]


@pytest.mark.parametrize("script", COUNTING + IGNORING)
def test_a_command_counts_exactly_when_its_failure_fails_a_real_shell(script, tmp_path):
    shell = subprocess.run(["bash", "-c", f"check() {{ return 1; }}\n{script}"], cwd=tmp_path, capture_output=True)
    assert ("check" in commands_that_count(script)) == (shell.returncode != 0) == (script in COUNTING)


def test_options_in_the_first_line_are_obeyed():
    assert "check" in commands_that_count("#!/bin/bash -e\ncheck\necho done")


@given(
    st.lists(st.sampled_from(["check", "||", "&&", ";", "|", "(", ")", "if", "then", "fi", "exit 0", "\n", "'", "&"]))
)
def test_any_script_is_read_and_nothing_is_invented(words):
    script = " ".join(words)
    assert all(command in script for command in commands_that_count(script))
