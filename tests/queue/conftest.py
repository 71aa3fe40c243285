import pytest

from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect
from tests.support.service import redis_server


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def agenda(redis_url):
    with connect(redis_url) as redis:
        redis.flushall()
        yield Agenda(redis, ServiceSettings.load())
