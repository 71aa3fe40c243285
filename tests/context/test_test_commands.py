"""Which commands run tests."""

import json

from config.policy import Policy, Step
from jobs.context.runs import TestCommandDetector


def test_the_test_command_is_recognised_behind_scripts_unless_the_policy_picks_one(repo):
    package = json.dumps({"scripts": {"all": "eslint . && vitest run", "lint": "eslint ."}})
    change = repo.change({"package.json": package, "Makefile": b"ci:\n\tgo test ./...\n"}, {"a.js": ""})
    expected = {"npm run all": True, "make ci": True, "mvn test": True, "npm run lint": False, "./go-on": None}
    detector = TestCommandDetector(change, Policy())
    assert {run: detector.read(Step(run=run)).runs_tests for run in expected} == expected
    picked = Policy.model_validate({"verify": [{"run": "./go-on", "proof": True}, "make ci"]})
    assert [TestCommandDetector(change, picked).read(step).is_compared for step in picked.verify] == [True, False]
