from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.bugs.reproduce import Reproduction, ReproductionOutcome, bug_status, outcome_of
from jobs.contracts.verdict import CommandRun
from jobs.runners.registry import REPRODUCTIONS

OUTCOMES = st.sampled_from(get_args(ReproductionOutcome))


@given(OUTCOMES, st.none() | OUTCOMES, st.booleans())
def test_nothing_blocks_unless_the_head_reproduces_it_and_the_test_expects_the_right_thing(head, base, has_promise):
    is_expected = base == "passes" or (base == "absent" and has_promise)
    blocks = bug_status(head, base, has_promise=has_promise) in ("regression", "broken-promise")
    assert blocks == (head == "reproduces" and is_expected)


@pytest.mark.parametrize(
    ("exit_code", "tail", "expected"),
    [
        (1, "E   AssertionError: REPRODUCED: got 5", "reproduces"),
        (1, "    bug_test.go:9: REPRODUCED: got 5", "reproduces"),
        (1, '    assert f(), "REPRODUCED: no"\nE   TypeError: bad operand', "broken"),
        (1, "AssertionError: REPRODUCED: raised ImportError", "absent"),
        (1, "TypeError: fee is not a function", "absent"),
        (None, "AssertionError: REPRODUCED: got 5", "broken"),
        (0, "ok  shop 0.01s [no tests to run]", "broken"),
        (0, "?   \tshop\t[no test files]", "broken"),
        (0, "1 xfailed in 0.01s", "broken"),
        (0, "test result: ok. 0 passed; 0 failed; 1 ignored", "broken"),
        (0, "\u2139 tests 1\n\u2139 pass 0\n\u2139 fail 0\n\u2139 skipped 1", "broken"),
        (0, "1 passed in 0.01s", "passes"),
    ],
)
def test_a_run_shows_the_bug_only_by_its_own_message(exit_code, tail, expected):
    assert outcome_of(CommandRun(command="", exit=exit_code, result="fail", tail=tail)) == expected


def test_the_model_can_name_exactly_the_registered_reproductions():
    assert Reproduction.model_json_schema()["properties"]["runner"]["enum"] == list(REPRODUCTIONS)
