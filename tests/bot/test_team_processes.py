"""Reviewers as real processes: side by side, killed, watching, and asking at a terminal."""

import json
import os
import pty
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.service import VERDICTBOT, wait_until
from tests.team.squad import GATE, ONE, STATE, TWO, feature, task

NOTHING_TO_RUN = "verify: []"


@pytest.fixture
def start(repo):
    with ExitStack() as running:

        def call(*arguments, **streams):
            streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
            command = [VERDICTBOT, "team", "--repo", repo.path, *arguments]
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **streams))
            running.callback(process.kill)
            return process

        yield call


def test_three_reviewers_at_once_review_each_task_once(squad, start):
    ids = [f"FEAT-shop-{number:02}" for number in range(1, 7)]
    squad.begin(*(task(each, criteria=()) for each in ids), task(GATE), policy=NOTHING_TO_RUN)
    for number, each in enumerate(ids):
        squad.work(each, feature(f"part{number}"))

    reviewers = [start() for _ in range(3)]
    told = "".join(each.communicate()[0] for each in reviewers)
    assert [each.returncode for each in reviewers] == [0, 0, 0]
    assert [(told.count(f"REVIEW PASS: {each}"), squad.log.count(each)) for each in ids] == [(1, 1)] * len(ids)
    assert {each["status"] for each in squad.state["tasks"]} == {"validated"}
    assert squad.log.count("GATE PASS") == 1


def test_a_live_reviewer_keeps_its_task_and_a_killed_one_loses_it_at_once(squad, start):
    squad.begin(task(ONE), task(TWO), policy="verify: [while test -e slow; do sleep 0.1; done]")
    squad.work(ONE, {**feature("cart"), "slow": ""})
    victim = start()
    wait_until(lambda: squad.task(ONE)["review_result"] == "in_progress")
    squad.repo.commit({"slow": None})

    claimed = squad.books
    assert start().communicate()[0].startswith("GATE WAITING")
    victim.kill()
    victim.wait()
    assert squad.books == claimed

    assert start().communicate()[0].startswith(f"REVIEW PASS: {ONE}")
    assert list(squad.task(ONE)) == list(task(ONE))
    assert squad.log.count(ONE) == 1


def test_a_reviewer_that_is_stopped_gives_its_task_back(squad, start):
    squad.begin(task(ONE), policy="verify: [sleep 100]")
    squad.work(ONE, feature("cart"))
    before = squad.books
    reviewer = start(stderr=subprocess.PIPE)
    assert any(line.startswith("Running") for line in reviewer.stderr)
    reviewer.terminate()
    assert (reviewer.wait(), squad.books) == (143, before)


def test_a_watcher_outlasts_a_broken_file_and_ends_when_the_gate_passes(squad, start):
    squad.begin(task(ONE, criteria=()), task(GATE), policy=NOTHING_TO_RUN)
    watcher = start("--watch", "--format", "json", stderr=subprocess.PIPE)
    assert watcher.stderr.readline().startswith("Watching")
    whole = squad.books[0]
    squad.repo.write({STATE: whole[:50]})
    assert "is not valid JSON" in watcher.stderr.readline()

    squad.repo.write({STATE: whole})
    squad.work(ONE, feature("cart"))
    told = [json.loads(line) for line in watcher.communicate()[0].splitlines()]
    assert (watcher.returncode, [(each["about"], each["result"]) for each in told]) == (
        0,
        [("task", "pass"), ("gate", "pass")],
    )


def test_the_guard_asks_a_person_at_the_terminal(squad, start):
    squad.begin(task(ONE, "validated", criteria=()), task(GATE), policy=NOTHING_TO_RUN, iterations=4)
    squad.repo.commit({"src/legacy.py": None})
    keyboard, terminal = pty.openpty()
    reviewer = start(stdin=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(keyboard, 4096)
    os.write(keyboard, b"y\n")
    reviewer.communicate()
    os.close(keyboard)
    assert b"The gate has failed 4 times before" in shown
    assert (reviewer.returncode, squad.state["gate_iterations"], squad.task("DOC-shop-01")["status"]) == (
        1,
        5,
        "pending",
    )
    assert "User decisions: asked whether to add more remediation: yes" in squad.log
