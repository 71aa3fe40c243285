"""The web process's way onto the agenda. It never blocks the event loop, and needs no thread to wait in."""

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from jobs.queue import scripts
from jobs.queue.agenda import put_request
from jobs.queue.notes import Note
from jobs.queue.tasks import Task

_TIMEOUT_SECONDS = 3  # for a connection, a try and a retry: together still within the ten seconds that GitHub waits


class Intake:
    def __init__(self, url: str) -> None:
        timeouts = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
        pool = BlockingConnectionPool.from_url(url, retry=Retry(NoBackoff(), 1), timeout=_TIMEOUT_SECONDS, **timeouts)
        self._put = Redis(connection_pool=pool).register_script(scripts.PUT)

    async def accept(self, task: Task, note: Note) -> bool:
        """Record a delivery's note, once however often it comes. True if a worker should now be called.

        In a burst only the first delivery needs one: that worker calls the others, and the answers stay quick.
        """
        waiting: int = await self._put(*put_request(task, note, delivery=note.delivery))
        return waiting == 1
