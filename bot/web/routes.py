"""The GET routes. Templates and the Prometheus library are imported on first use, to keep the process small."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from redis import RedisError

from bot.web.state import is_same_secret, state_of
from jobs.queue.tasks import LANES

router = APIRouter()


@router.get("/healthz")
async def health() -> JSONResponse:
    return JSONResponse({"status": "ok"})


@router.get("/readyz")
def readiness(request: Request) -> JSONResponse:
    """Whether a delivery would be accepted. Having no worker does not prevent that: the task waits in the queue."""
    state = state_of(request)
    queue, problems = state.queue, [state.credentials_problem] if state.credentials_problem else []
    try:
        lanes = {lane: {"workers": queue.count_workers(lane), "waiting": queue.count_due(lane)} for lane in LANES}
    except RedisError:
        lanes = {}
        problems.append("Redis is unavailable.")
    report = {"status": "unready" if problems else "ready", "problems": problems, "lanes": lanes}
    return JSONResponse(report, 503 if problems else 200)


@router.get("/metrics")
def metrics(request: Request) -> Response:
    from bot.web.prometheus import metrics_response

    state, given = state_of(request), request.headers.get("authorization", "").partition(" ")[2]
    if (token := state.queue.settings.metrics_token) and not is_same_secret(given, token.get_secret_value()):
        raise HTTPException(401, "Send VERDICTBOT_METRICS_TOKEN as a bearer token.")
    return metrics_response(state.queue, dict(state.delivery_statuses))


@router.get("/runs/{name}")
def run_page(request: Request, name: str) -> Response:
    from bot.web.run_page import run_response

    return run_response(state_of(request), name.removesuffix(".json"), as_json=name.endswith(".json"))


@router.get("/setup")
def begin_setup(request: Request) -> Response:
    from bot.web import setup

    return setup.begin(state_of(request), request.query_params, str(request.base_url))


@router.get("/setup/callback")
def finish_setup(request: Request, code: str = "", state: str = "") -> Response:
    from bot.web import setup

    return setup.finish(state_of(request), code, state)
