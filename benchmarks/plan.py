"""What a plan review costs: `python -m benchmarks.plan`. Counted from the request log of the fake model."""

import os
import tempfile
from pathlib import Path

from tests.fakes.model.server import FakeModel
from tests.plan.support import (
    SOUND,
    UNCHECKED,
    PlanRepo,
    approve_everything,
    critic_finding,
    evaluate,
    has,
    rewrite,
    three_passes,
    verify_as,
)
from tests.support.repos import Repo

ROUTE = "`GET /export`"


def script_findings(fake):
    issues = ("Anyone can download the orders.", "The route has no limit.")
    fake.on(
        "Critique", lambda r: {"objections": [critic_finding(r, ROUTE, issue) for issue in issues if has(r, ROUTE)]}
    )
    verify_as(fake, "confirmed")
    fake.on("Revision", lambda r: {"edits": [rewrite(r, ROUTE, "`GET /admin/export`", findings=[1, 2])]})
    fake.on("Evaluation", evaluate(three_passes))


def measure(name, plans, fake):
    before = len(fake.requests)
    review = plans.review()
    requests = fake.requests[before:]
    # Requests can share a prefix if they have the same model and answer type. The first of each writes it.
    could = len(requests) - len({(request.model, request.schema) for request in requests})
    did = sum(bool(request.usage["cache_read_input_tokens"]) for request in requests)
    read = sum(request.usage["cache_read_input_tokens"] for request in requests)
    print(
        f"| {name} | {review.result} | {review.design.rounds} | {review.checklists[0].passes} | {len(requests)} "
        f"| {did} of {could} | {review.usage.input_tokens:,} ({read:,} cached) |"
    )


def main():
    with tempfile.TemporaryDirectory() as folder, Repo(Path(folder, "repo")) as repo, FakeModel() as fake:
        os.environ.update(fake.env, VERDICTBOT_DATA_DIR=f"{folder}/data", VERDICTBOT_MODEL_PROVIDER="anthropic")
        plans = PlanRepo(repo)
        print("| Plan | Result | Rounds | Passes | Requests | Read the cache | Input tokens |\n" + "|---" * 7 + "|")
        approve_everything(fake)
        measure("Clean", plans.submit(SOUND, {"CLAUDE.md": "Clean.\n"}), fake)
        measure("The same again", plans, fake)
        script_findings(fake)
        # Other standards keep this run from reading what the first one cached.
        measure("Two Critical findings, six questions open", plans.submit(UNCHECKED, {"CLAUDE.md": "Faulty.\n"}), fake)
        measure("Its revision, applied", plans.submit(plans.revised), fake)


if __name__ == "__main__":
    main()
