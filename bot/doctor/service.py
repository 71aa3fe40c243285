"""Redis, the workers and the App. Someone who only reviews in a terminal needs none of them."""

from collections.abc import Iterator
from contextlib import ExitStack

from redis import Redis, RedisError

from bot.doctor.result import DoctorResult
from bot.service.private_redis import redis_program, socket_url
from bot.service.startup import check_key, is_served
from config.settings.github import GitHubSettings, registration_path
from config.settings.service import ServiceSettings
from jobs.queue.connection import connect, redis_url
from jobs.queue.task_queue import TaskQueue
from jobs.queue.tasks import LANES

_START_SERVICE = (
    "Start `verdictbot serve`. If it runs, give this command the same user, --env-file and VERDICTBOT_DATA_DIR."
)


def check_queue() -> Iterator[DoctorResult]:
    settings, github = ServiceSettings.load(), GitHubSettings.load()
    if not _is_service_set_up(settings, github):
        yield DoctorResult("redis", "skip", "No service is set up here, and reviews in a terminal need none.")
        return
    if not settings.redis_url and not is_served(settings.data_dir):
        fix = (
            _START_SERVICE if redis_program() else "Install redis-server or valkey-server, or set VERDICTBOT_REDIS_URL."
        )
        yield DoctorResult("redis", "fail", f"No service is running on {settings.data_dir}.", fix)
        return
    with ExitStack() as stack:
        private = socket_url(settings.data_dir / "redis")
        url = redis_url(settings) if settings.redis_url else stack.enter_context(private)
        redis = stack.enter_context(connect(url))
        try:
            yield _check_durability(redis)
            yield _check_workers(TaskQueue(redis, settings), github)
        except RedisError as error:
            own = "Check that it is up, and the host, password and database in VERDICTBOT_REDIS_URL."
            fix = own if settings.redis_url else f"Read {settings.data_dir}/redis/redis.log."
            yield DoctorResult("redis", "fail", str(error), fix)


def check_app() -> Iterator[DoctorResult]:
    settings, github = ServiceSettings.load(), GitHubSettings.load()
    if not _is_service_set_up(settings, github):
        yield DoctorResult("credentials", "skip", "There is no App.", "To guard pull requests, run `verdictbot serve`.")
        return
    if github.missing:
        found, fix = "The App's credentials are incomplete.", f"Set {'; '.join(github.missing)}."
        if (saved := registration_path(settings.data_dir)).exists():
            fix += f" {saved} is not used where VERDICTBOT_APP_ID or VERDICTBOT_GITHUB_URL differs from it."
        elif github.has_no_app:
            found, fix = "No App is registered yet.", "Open the setup link that `verdictbot serve` prints as it starts."
        yield DoctorResult("credentials", "fail", found, fix)
        return
    check_key(github)

    from bot.doctor.github_app import check_github_app

    yield from check_github_app(github, settings)


def _is_service_set_up(settings: ServiceSettings, github: GitHubSettings) -> bool:
    has_app = not github.has_no_app or registration_path(settings.data_dir).exists()
    return has_app or settings.redis_url is not None or is_served(settings.data_dir)


def _check_durability(redis: Redis) -> DoctorResult:
    """By INFO, since hosted services forbid CONFIG."""
    info = redis.info()
    if info.get("cluster_enabled"):
        return DoctorResult("redis", "fail", "It is a cluster.", "Name a single Redis in VERDICTBOT_REDIS_URL.")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        fix = "Set `maxmemory-policy noeviction`."
        return DoctorResult("redis", "warn", "When full, it drops tasks and waivers.", fix)
    if not info.get("aof_enabled"):
        return DoctorResult("redis", "warn", "A restart would lose tasks and waivers.", "Set `appendonly yes`.")
    return DoctorResult("redis", "ok", f"{info.get('redis_version')} answers, and keeps its data on disk.")


def _check_workers(queue: TaskQueue, github: GitHubSettings) -> DoctorResult:
    if github.has_no_app:
        return DoctorResult("workers", "skip", "They start once there is an App.")
    counts = {lane: queue.count_workers(lane) for lane in LANES}
    waiting = sum(map(queue.count_due, LANES))
    found = f"{', '.join(f'{lane} {count}' for lane, count in counts.items())}. Tasks waiting: {waiting}."
    if all(counts.values()):
        return DoctorResult("workers", "ok", found)
    fix = "Run `verdictbot worker`, or `serve` with --workers above 0. If you have, read its log."
    return DoctorResult("workers", "fail", found, fix)
