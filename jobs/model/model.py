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
from jobs.model.conversation import Conversation
from jobs.model.exchange import unavailable
from jobs.model.faults import NoAnswerError
from jobs.model.line import Line
from jobs.model.question import A, Question

if TYPE_CHECKING:
    from jobs.model.api import Api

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
        self._begun: dict[str, threading.Event] = {}
        self._outages: Counter[str] = Counter()

    def usage(self) -> Usage:
        return self._budget.usage()

    def ask(self, question: Question[A]) -> A | Undecided:
        """Never raises for a fault of the model or its API."""
        name = self._settings.model_for(question.role)
        conversation = Conversation(question, name)
        kept = self._cache.get(conversation.key)
        if kept and (answer := conversation.recall(kept)) is not None:
            return answer
        try:
            with self._slots, self._in_turn(conversation.shared_key) as begun, self._counting_outages(name):
                answer, entry = conversation.hold(Line(self._api, self._budget, begun.set))
        except NoAnswerError as error:
            return error.undecided
        self._cache.put(conversation.key, entry)
        return answer

    def ask_all(self, questions: Iterable[Question[A]]) -> list[A | Undecided]:
        """In parallel, with the answers in the order of the questions."""
        return self.each(self.ask, questions)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """A parallel `map`, for work that asks several questions in a row, such as find and then verify."""
        pool = ThreadPoolExecutor(self._settings.model_concurrency, thread_name_prefix="model")
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _api(self) -> "Api":
        from jobs.model.api import Api

        return Api(self._settings)

    @contextmanager
    def _in_turn(self, shared_key: str) -> Iterator[threading.Event]:
        """The prompt cache can be read only once a reply has begun, so the first with a context goes ahead alone."""
        mine = threading.Event()
        with self._lock:
            begun = self._begun.setdefault(shared_key, mine)
        if begun is not mine:
            begun.wait()
        try:
            yield begun
        finally:
            begun.set()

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
