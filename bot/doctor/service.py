"""Redis, the workers and the App. Someone who only reviews in a terminal needs none of them."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import get_args

from redis import Redis, RedisError

from bot.doctor.diagnosis import Diagnosis
from bot.service.private_redis import redis_program, socket_url
from bot.service.startup import check_key, is_served
from config.settings.github import GitHubSettings
from config.settings.registration import registration_path
from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect, redis_url
from jobs.queue.tasks import Lane

_START = "Start `verdictbot serve`. If it runs, give this command the same user, --env-file and VERDICTBOT_DATA_DIR."


def check_queue() -> Iterator[Diagnosis]:
    settings, github = ServiceSettings.load(), GitHubSettings.load()
    if not _wants_service(settings, github):
        yield Diagnosis("redis", "skip", "No service is set up here, and reviews in a terminal need none.")
        return
    if not settings.redis_url and not is_served(settings.data_dir):
        cure = _START if redis_program() else "Install redis-server or valkey-server, or set VERDICTBOT_REDIS_URL."
        yield Diagnosis("redis", "fail", f"No service is running on {settings.data_dir}.", cure)
        return
    with ExitStack() as stack:
        private = socket_url(settings.data_dir / "redis")
        redis = stack.enter_context(
            connect(redis_url(settings) if settings.redis_url else stack.enter_context(private))
        )
        try:
            yield _durability(redis)
            yield _workers(Agenda(redis, settings), github)
        except RedisError as error:
            own = "Check that it is up, and the host, password and database in VERDICTBOT_REDIS_URL."
            cure = own if settings.redis_url else f"Read {settings.data_dir}/redis/redis.log."
            yield Diagnosis("redis", "fail", str(error), cure)


def check_app() -> Iterator[Diagnosis]:
    settings, github = ServiceSettings.load(), GitHubSettings.load()
    if not _wants_service(settings, github):
        yield Diagnosis("credentials", "skip", "There is no App.", "To guard pull requests, run `verdictbot serve`.")
        return
    if github.missing:
        found, cure = "The App's credentials are incomplete.", f"Set {'; '.join(github.missing)}."
        if (kept := registration_path(settings.data_dir)).exists():
            cure += f" {kept} is not used where VERDICTBOT_APP_ID or VERDICTBOT_GITHUB_URL differs from it."
        elif github.has_no_app:
            found, cure = (
                "No App is registered yet.",
                "Open the setup link that `verdictbot serve` prints as it starts.",
            )
        yield Diagnosis("credentials", "fail", found, cure)
        return
    check_key(github)

    from bot.doctor.github import ask_github

    yield from ask_github(github, settings)


def _wants_service(settings: ServiceSettings, github: GitHubSettings) -> bool:
    has_app = not github.has_no_app or registration_path(settings.data_dir).exists()
    return has_app or settings.redis_url is not None or is_served(settings.data_dir)


def _durability(redis: Redis) -> Diagnosis:
    """By INFO, since hosted services forbid CONFIG."""
    facts = redis.info()
    if facts.get("cluster_enabled"):
        return Diagnosis("redis", "fail", "It is a cluster.", "Name a single Redis in VERDICTBOT_REDIS_URL.")
    if facts.get("maxmemory") and facts.get("maxmemory_policy") != "noeviction":
        return Diagnosis(
            "redis", "warn", "When full, it drops tasks and waivers.", "Set `maxmemory-policy noeviction`."
        )
    if not facts.get("aof_enabled"):
        return Diagnosis("redis", "warn", "A restart would lose tasks and waivers.", "Set `appendonly yes`.")
    return Diagnosis("redis", "ok", f"{facts.get('redis_version')} answers, and keeps its data on disk.")


def _workers(agenda: Agenda, github: GitHubSettings) -> Diagnosis:
    if github.has_no_app:
        return Diagnosis("workers", "skip", "They start once there is an App.")
    counts = {lane: agenda.workers(lane) for lane in get_args(Lane)}
    waiting = sum(map(agenda.waiting, get_args(Lane)))
    found = f"{', '.join(f'{lane} {count}' for lane, count in counts.items())}. Tasks waiting: {waiting}."
    if all(counts.values()):
        return Diagnosis("workers", "ok", found)
    cure = "Run `verdictbot worker`, or `serve` with --workers above 0. If you have, read its log."
    return Diagnosis("workers", "fail", found, cure)
