"""A run as a page, or as JSON."""

import re
import threading

from fastapi import Response
from fastapi.responses import JSONResponse
from redis import RedisError

from bot.web.pages import PRIVATE, notice, page
from bot.web.runs.story import Story, read_story
from bot.web.state import State
from jobs.queue.store import UnreadableError
from jobs.report import plan_wording, wording

_RUN_ID = re.compile(r"[0-9]{1,20}-[0-9a-f]{32}")
_rendering = threading.Semaphore(2)  # a page may hold megabytes of logs, and deliveries must not wait for pages


def show(state: State, run_id: str, *, as_json: bool) -> Response:
    with _rendering:
        try:
            story = read_story(state.agenda, run_id, state.github.github_url) if _RUN_ID.fullmatch(run_id) else None
        except RedisError:
            return _refusal(503, "Try again in a moment", "Redis is unavailable.", as_json)
        except UnreadableError as error:
            return _refusal(409, "This run cannot be shown", str(error), as_json)
        if story is None:
            why = "The link is wrong, or has expired. The check keeps its summary, and `/review` starts a new run."
            return _refusal(404, "No such run", why, as_json)
        return _json(story) if as_json else _page(story, state.github.github_url)


def _page(story: Story, github_url: str) -> Response:
    home = f"{github_url}/{story.run.subject.repo.name}"
    return page("run/page", story=story, home=home, link=story.link, wording=wording, plan_wording=plan_wording)


def _json(story: Story) -> Response:
    if story.verdict:
        return JSONResponse(story.verdict.model_dump(mode="json"), headers=PRIVATE)
    if story.plans:
        return JSONResponse([plan.model_dump(mode="json") for plan in story.plans], headers=PRIVATE)
    return _refusal(202 if story.is_live else 409, story.status.title, story.status.detail, as_json=True)


def _refusal(status: int, title: str, text: str, as_json: bool) -> Response:
    if as_json:
        return JSONResponse({"detail": f"{title}. {text}".strip()}, status, PRIVATE)
    return notice(status, title, text)
