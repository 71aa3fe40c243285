"""GET /healthz: the process answers. GET /readyz: a delivery would be accepted."""

from typing import get_args

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from redis import RedisError

from bot.web.state import state_of
from jobs.queue.tasks import Lane

router = APIRouter()


@router.get("/healthz")
async def health() -> JSONResponse:
    return JSONResponse({"status": "ok"})


@router.get("/readyz")
def readiness(request: Request) -> JSONResponse:
    """Having no worker is reported, but is no reason to turn deliveries away: they keep."""
    state = state_of(request)
    problems = [state.unconfigured] if state.unconfigured else []
    try:
        lanes = {
            lane: {"workers": state.agenda.workers(lane), "waiting": state.agenda.waiting(lane)}
            for lane in get_args(Lane)
        }
    except RedisError:
        lanes = {}
        problems.append("Redis is unavailable.")
    report = {"status": "unready" if problems else "ready", "problems": problems, "lanes": lanes}
    return JSONResponse(report, 503 if problems else 200)
