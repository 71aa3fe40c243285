"""Gets one request through: within the budget, before the deadline, and again if the fault may pass."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from config.prices import Tokens, price_of
from jobs.model.budget import Budget
from jobs.model.exchange import OFF_SCHEMA, Failure, Reply, Request, unavailable

if TYPE_CHECKING:
    from jobs.model.api import Api

_FEWEST_REPLY_TOKENS = 2_000


class Line:
    """Serves one question, and keeps its clock. Waiting for the budget is not the model's time, and does not count."""

    def __init__(self, api: "Api", budget: Budget, on_start: Callable[[], None]) -> None:
        self._api = api
        self._settings = api.settings
        self._budget = budget
        self._on_start = on_start
        self._seconds_left = api.settings.model_timeout

    def send(self, request: Request) -> Reply:
        """A reply that never matched its schema is discarded and asked for once more, as the API's manual says."""
        reply = self._deliver(request)
        return self._deliver(request) if reply.stop_reason == OFF_SCHEMA else reply

    def _deliver(self, request: Request) -> Reply:
        retries = 0
        while isinstance(outcome := self._attempt(request), Failure):
            backoff = self._settings.model_backoff * 2**retries * random.uniform(0.75, 1)
            pause = max(backoff, outcome.retry_after or 0)
            if not outcome.may_pass or retries == self._settings.model_retries or pause >= self._seconds_left:
                raise outcome.error
            time.sleep(pause)
            self._seconds_left -= pause
            retries += 1
        return outcome

    def _attempt(self, request: Request) -> Reply | Failure:
        if self._seconds_left <= 0:
            raise unavailable(f"did not answer within {self._settings.model_timeout:g} seconds")
        price = price_of(request.model)
        for_prompt = price.of(Tokens(cache_write=request.prompt_tokens))
        least = for_prompt + min(_FEWEST_REPLY_TOKENS, request.max_tokens) * price.output
        most = for_prompt + request.max_tokens * price.output
        with self._budget.reserve(least, most) as granted:
            affordable = request.max_tokens if granted == most else int((granted - for_prompt) / price.output)
            began = time.monotonic()
            outcome = self._api.send(replace(request, max_tokens=affordable), self._seconds_left, self._on_start)
            self._seconds_left -= time.monotonic() - began
            self._budget.charge(outcome.tokens, price)
        if isinstance(outcome, Reply) and outcome.stop_reason == "max_tokens" and granted < most:
            raise self._budget.exhausted()
        return outcome
