"""Verdicts that were stored before `off` and `awaited` existed, by a release whose sentences may differ from ours."""

import json
from datetime import UTC, datetime
from pathlib import Path

from config.policy import parse_policy
from jobs.contracts.findings import Decisions
from jobs.contracts.verdict import ReviewVerdict
from jobs.verdict.decide import apply_decisions
from jobs.verdict.external_checks import ReportedCheck, awaited_in, settle_checks

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def stored(case):
    record = json.loads((Path(__file__).parents[1] / f"golden/releases/6008e3b/{case}.json").read_text())
    text = json.dumps(next(iter(record["runs"].values()))["output"])
    return ReviewVerdict.model_validate_json(text.replace("gave no result;", "was worded otherwise:"))


def test_a_check_that_was_off_stays_off():
    verdict = stored("gate-approved")
    assert [check.id for check in verdict.gate.checks if check.off] == ["adr-sync", "acceptance-criteria"]
    assert apply_decisions(verdict, Decisions()) == verdict


def test_an_awaited_check_is_settled():
    verdict = stored("gate-failing")
    (awaited,) = awaited_in(verdict, parse_policy("verify: [{check: build}]"))
    settled = settle_checks(verdict, [awaited], {awaited.name: ReportedCheck(conclusion="success")}, NOW, NOW)
    assert (settled.verification[-1].result, settled.verification[-1].awaited) == ("pass", False)
    assert [entry.code for entry in verdict.undecided if entry not in settled.undecided] == ["command-undecided"]
