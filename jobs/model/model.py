"""The model, as one review uses it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from config.settings.model import ModelSettings
from jobs.contracts.findings import Undecided
from jobs.contracts.verdict import Usage
from jobs.model.budget import Budget
from jobs.model.cache import AnswerCache
from jobs.model.client import RetryingClient
from jobs.model.conversation import ModelConversation
from jobs.model.errors import NoAnswerError, unavailable
from jobs.model.question import A, Question

if TYPE_CHECKING:
    from jobs.model.api import MessagesApi

# After so many questions in a row have used up their retries or their time, the rest are not made to wait as well.
_OUTAGES_BEFORE_GIVING_UP = 3

Item = TypeVar("Item")
Result = TypeVar("Result")


class Model:
    """Made by `connect`. Safe to share between threads, which then share its budget and its limit on concurrency."""

    def __init__(self, settings: ModelSettings, budget: Budget, cache: AnswerCache) -> None:
        self._settings = settings
        self._budget = budget
        self._cache = cache
        self._slots = threading.Semaphore(settings.model_concurrency)
        self._lock = threading.Lock()
        self._started: dict[str, threading.Event] = {}
        self._outages: Counter[str] = Counter()

    def usage(self) -> Usage:
        return self._budget.usage()

    def ask(self, question: Question[A]) -> A | Undecided:
        """Never raises for an error of the model or its API: that is `Undecided`."""
        name = self._settings.model_for(question.role)
        conversation = ModelConversation(question, name)
        cached = self._cache.get(conversation.key)
        if cached and (answer := conversation.cached_answer(cached)) is not None:
            return answer
        try:
            with (
                self._slots,
                self._wait_for_prompt_cache(conversation.shared_key) as started,
                self._counting_outages(name),
            ):
                answer, entry = conversation.run(RetryingClient(self._api, self._budget, started.set))
        except NoAnswerError as error:
            return error.undecided
        self._cache.put(conversation.key, entry)
        return answer

    def ask_all(self, questions: Iterable[Question[A]]) -> list[A | Undecided]:
        """In parallel, with the answers in the order of the questions."""
        return self.map(self.ask, questions)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """A parallel `map`, for work that asks several questions in a row."""
        pool = ThreadPoolExecutor(self._settings.model_concurrency, thread_name_prefix="model")
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _api(self) -> "MessagesApi":
        from jobs.model.api import MessagesApi

        return MessagesApi(self._settings)

    @contextmanager
    def _wait_for_prompt_cache(self, shared_key: str) -> Iterator[threading.Event]:
        """The prompt cache can be read only once a reply has started, so a context's first question goes alone."""
        own = threading.Event()
        with self._lock:
            started = self._started.setdefault(shared_key, own)
        if started is not own:
            started.wait()
        try:
            yield started
        finally:
            started.set()

    @contextmanager
    def _counting_outages(self, name: str) -> Iterator[None]:
        if self._outages[name] >= _OUTAGES_BEFORE_GIVING_UP:
            raise unavailable("failed several times in a row, and was not asked the remaining questions")
        try:
            yield
        except NoAnswerError as error:
            with self._lock:
                self._outages[name] += error.undecided.code == "model-unavailable"
            raise
        self._outages[name] = 0
