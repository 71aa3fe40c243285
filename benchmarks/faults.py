"""Fault injection: `python -m benchmarks.faults`. Pull requests meet kills, disorder and errors, all on loopback.

The seed fixes what people do and which errors are injected. Where each one lands depends on timing.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.fakes.github.host import FakeGitHub
from tests.fakes.model.replies import broken_stream, nothing_found, overloaded, rate_limited
from tests.fakes.model.server import FakeModel
from tests.scenarios.shop import BROKEN, CLEAN, SHOP, swallowing
from tests.support.service import serving, wait_until

REPOSITORIES, BATCH = 5, 5
ERROR_RATE, MODEL_ERROR_RATE, DUPLICATE_RATE, DROP_RATE = 0.05, 0.1, 0.2, 0.05
VICTIMS = ("horse", "horse", "worker", "worker", "desk", "desk", "sweeper", "redis", "redis", "web", "crew", "all")
ENV = {"VERDICTBOT_RECOVERY_SECONDS": "0.5", "VERDICTBOT_MODEL_RETRIES": "1", "VERDICTBOT_LEASE_SECONDS": "5"}


class FaultRun:
    def __init__(self, github, service, seed):
        self.github, self.service, self.random = github, service, random.Random(seed)
        self.shops = [github.create_repository(f"team-{number}/shop", SHOP) for number in range(REPOSITORIES)]
        self.pulls, self.broken_commits, self.injected = [], set(), Counter()

    def open_batch(self, size):
        """Open some, push to some of the latest, and deliver it all in disorder."""
        with self.github.webhooks.held() as events:
            for _ in range(size):
                files = CLEAN | {"shop/files.py": swallowing(f"load_{len(self.pulls)}")}
                is_broken = self.random.random() < 0.5
                self.pulls.append(self.random.choice(self.shops).open_pull(files | (BROKEN if is_broken else {})))
                self.broken_commits |= {self.pulls[-1].head} if is_broken else set()
            for pull in self.random.sample(self.pulls[-3 * BATCH :], size // 2):
                was_broken = pull.head in self.broken_commits
                pull.push({"broken": None} if was_broken else BROKEN)
                self.broken_commits |= set() if was_broken else {pull.head}
        duplicates = [event for event in events if self.random.random() < DUPLICATE_RATE]
        self.injected["duplicated deliveries"] += len(duplicates)
        for event in self.random.sample(events + duplicates, len(events) + len(duplicates)):
            is_dropped = self.random.random() < DROP_RATE
            (self.github.webhooks.drop if is_dropped else self.github.webhooks.send)(event)

    def kill_something(self):
        victim = self.random.choice(VICTIMS)
        if victim == "all":
            self.service.kill_everything()
            self.github.webhooks.url = f"{self.service.start().url}/webhook"
        self.injected[f"kills of {victim}"] += 1 if victim == "all" else len(self.service.kill(victim))

    def backlog(self):
        tasks = self.service.tasks()
        return float("inf") if tasks is None else len(tasks)

    def is_done(self):
        attempts = self.github.webhooks.attempts
        arrived = {attempt.event for attempt in attempts if attempt.acknowledged}
        awaited = (
            attempt for attempt in attempts if attempt.event.name == "pull_request" and attempt.event not in arrived
        )
        return not any(awaited) and self.backlog() == 0

    def failures(self):
        runs = [run for shop in self.shops for run in shop.check_runs]
        markers = [
            Counter(comment.body.partition("\n")[0] for comment in (*pull.bot_comments, *pull.review_comments))
            for pull in self.pulls
        ]
        return {
            "lost": sum(pull.check() is None or not pull.bot_comments for pull in self.pulls),
            "stuck": sum(run.status != "completed" for run in runs) + self.backlog(),
            "duplicate comments": sum(count - 1 for counts in markers for count in counts.values()),
            "false passes": sum(run.conclusion == "success" and run.head_sha in self.broken_commits for run in runs),
            "wrong or undecided in the end": sum(
                getattr(pull.check(), "conclusion", None)
                != ("failure" if pull.head in self.broken_commits else "success")
                for pull in self.pulls
            ),
            "requests that GitHub would refuse": len(self.github.violations),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, help="Keep the log of the service's last start in this file.")
    options = parser.parse_args()
    began, load, luck = time.monotonic(), os.getloadavg()[0], random.Random(options.seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        FakeModel() as model,
        serving(github, Path(folder), model.env | ENV) as service,
    ):
        run, last_kill = FaultRun(github, service, options.seed), began

        def unreliable(_request):
            if luck.random() >= MODEL_ERROR_RATE:
                return nothing_found()
            run.injected["model errors"] += 1
            return luck.choice((overloaded(), rate_limited(), broken_stream()))

        model.otherwise(unreliable)
        github.faults.at_random(ERROR_RATE, seed=options.seed)
        with suppress(AssertionError):  # a wait ran out, which the counts will show
            while (left := options.pulls - len(run.pulls)) > 0:
                run.open_batch(min(left, BATCH))
                wait_until(lambda: run.backlog() <= BATCH, timeout=120)
                run.kill_something()
                last_kill = time.monotonic()
            wait_until(run.is_done, timeout=120)
        failures = run.failures() | {"never opened": options.pulls - len(run.pulls)}
        print(f"{len(run.pulls)} pull requests in {time.monotonic() - began:.0f} s, at a load of {load:.1f} before")
        print(f"All was done {time.monotonic() - last_kill:.0f} s after the last kill")
        run.injected["GitHub errors"] = github.faults.injected
        run.injected["deliveries that failed"] = sum(not attempt.acknowledged for attempt in github.webhooks.attempts)
        if options.log:
            options.log.write_text(service.log)
    for name, count in (*sorted(run.injected.items()), *failures.items()):
        print(f"{count:>6}  {name}")
    print(*github.violations[:5], sep="\n")
    return any(failures.values())


if __name__ == "__main__":
    sys.exit(main())
