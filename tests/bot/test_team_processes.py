"""Reviewers as real processes: side by side, killed, watching, and asking at a terminal."""

import json
import os
import pty
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.service import VERDICTBOT, wait_until
from tests.team.team_repo import GATE, ONE, STATE, TWO, feature, task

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


def test_three_reviewers_at_once_review_each_task_once(team_repo, start):
    ids = [f"FEAT-shop-{number:02}" for number in range(1, 7)]
    team_repo.begin(*(task(task_id, criteria=()) for task_id in ids), task(GATE), policy=NOTHING_TO_RUN)
    for number, task_id in enumerate(ids):
        team_repo.work(task_id, feature(f"part{number}"))

    reviewers = [start() for _ in range(3)]
    told = "".join(reviewer.communicate()[0] for reviewer in reviewers)
    assert [reviewer.returncode for reviewer in reviewers] == [0, 0, 0]
    assert [(told.count(f"REVIEW PASS: {task_id}"), team_repo.log.count(task_id)) for task_id in ids] == [(1, 1)] * len(
        ids
    )
    assert {entry["status"] for entry in team_repo.state["tasks"]} == {"validated"}
    assert team_repo.log.count("GATE PASS") == 1


def test_a_live_reviewer_keeps_its_task_and_a_killed_one_loses_it_at_once(team_repo, start):
    team_repo.begin(task(ONE), task(TWO), policy="verify: [while test -e slow; do sleep 0.1; done]")
    team_repo.work(ONE, {**feature("cart"), "slow": ""})
    victim = start()
    wait_until(lambda: team_repo.task(ONE)["review_result"] == "in_progress")
    team_repo.repo.commit({"slow": None})

    claimed = team_repo.state_files
    assert start().communicate()[0].startswith("GATE WAITING")
    victim.kill()
    victim.wait()
    assert team_repo.state_files == claimed

    assert start().communicate()[0].startswith(f"REVIEW PASS: {ONE}")
    assert list(team_repo.task(ONE)) == list(task(ONE))
    assert team_repo.log.count(ONE) == 1


def test_a_reviewer_that_is_stopped_gives_its_task_back(team_repo, start):
    team_repo.begin(task(ONE), policy="verify: [sleep 100]")
    team_repo.work(ONE, feature("cart"))
    before = team_repo.state_files
    reviewer = start(stderr=subprocess.PIPE)
    assert any(line.startswith("Running") for line in reviewer.stderr)
    reviewer.terminate()
    assert (reviewer.wait(), team_repo.state_files) == (143, before)


def test_a_watcher_outlasts_a_broken_file_and_ends_when_the_gate_passes(team_repo, start):
    team_repo.begin(task(ONE, criteria=()), task(GATE), policy=NOTHING_TO_RUN)
    watcher = start("--watch", "--format", "json", stderr=subprocess.PIPE)
    assert watcher.stderr.readline().startswith("Watching")
    whole = team_repo.state_files[0]
    team_repo.repo.write({STATE: whole[:50]})
    assert "is not valid JSON" in watcher.stderr.readline()

    team_repo.repo.write({STATE: whole})
    team_repo.work(ONE, feature("cart"))
    told = [json.loads(line) for line in watcher.communicate()[0].splitlines()]
    assert (watcher.returncode, [(notice["about"], notice["result"]) for notice in told]) == (
        0,
        [("task", "pass"), ("gate", "pass")],
    )


def test_the_guard_asks_a_person_at_the_terminal(team_repo, start):
    team_repo.begin(task(ONE, "validated", criteria=()), task(GATE), policy=NOTHING_TO_RUN, iterations=4)
    team_repo.repo.commit({"src/legacy.py": None})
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
    assert (reviewer.returncode, team_repo.state["gate_iterations"], team_repo.task("DOC-shop-01")["status"]) == (
        1,
        5,
        "pending",
    )
    assert "User decisions: asked whether to add more remediation: yes" in team_repo.log
