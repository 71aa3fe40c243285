"""GET /setup, and the way back from GitHub. The flow is loaded with the first visit."""

from fastapi import APIRouter, Request, Response

from bot.web.state import state_of

router = APIRouter()


@router.get("/setup")
def begin(request: Request) -> Response:
    from bot.web.setup import flow

    return flow.begin(state_of(request), request.query_params, str(request.base_url))


@router.get("/setup/callback")
def finish(request: Request, code: str = "", state: str = "") -> Response:
    from bot.web.setup import flow

    return flow.finish(state_of(request), code, state)
