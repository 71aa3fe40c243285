"""A task queue on a real Redis."""

import pytest

from config.settings.service import ServiceSettings
from tests.support.service import redis_server


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def queue(redis_url):
    from jobs.queue.task_queue import TaskQueue  # here, so that other tests do not pay for importing RQ

    queue = TaskQueue.connect(ServiceSettings(redis_url=redis_url))
    with queue.redis:
        queue.redis.flushall()
        yield queue
