"""Reading what the probes recorded."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.contracts.verdict import CommandRun
from jobs.runners.base import TestId
from jobs.runners.results import read_test_run

RUN = CommandRun(command="pytest", exit=1, result="fail")


def recorded(*statuses):
    lines = [{"runner": "pytest"}, *({"file": "a.py", "name": ["t"], "status": s, "message": ""} for s in statuses)]
    return "\n".join(map(json.dumps, lines)).encode()


@given(st.permutations(["started", "passed", "skipped", "failed"]), st.binary(max_size=20))
def test_a_failure_stands_in_any_order_and_among_any_noise(statuses, noise):
    assert read_test_run(RUN, noise + b"\n" + recorded(*statuses)).status(TestId("a.py", ("t",))) == "failed"


def test_a_test_that_takes_its_process_down_has_failed():
    assert read_test_run(RUN, recorded("started")).having("failed") == [TestId("a.py", ("t",))]


@pytest.mark.parametrize(
    ("tail", "ran_nothing"), [("Ran 0 tests", True), ("running 0 tests\nrunning 2 tests", False), ("", False)]
)
def test_a_runner_with_no_probe_is_believed_when_it_says_that_it_ran_nothing(tail, ran_nothing):
    assert read_test_run(RUN.model_copy(update={"tail": tail}), b"").ran_nothing == ran_nothing


def test_half_a_surrogate_pair_becomes_an_escape_that_a_policy_can_name():
    lines = [{"runner": "jest"}, {"file": "a.js", "name": ["\ud83d"], "status": "failed", "message": "\ude00"}]
    outcomes = read_test_run(RUN, "\n".join(map(json.dumps, lines)).encode()).outcomes
    assert outcomes == {TestId("a.js", (r"\ud83d",)): ("failed", r"\ude00", 1)}
