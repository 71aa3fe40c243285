"""GET /runs/<id>, and the same as JSON. The id is the only key. The page's code is loaded with the first visit."""

from fastapi import APIRouter, Request, Response

from bot.web.state import state_of

router = APIRouter()


@router.get("/runs/{name}")
def run_page(request: Request, name: str) -> Response:
    from bot.web.runs.showing import show

    return show(state_of(request), name.removesuffix(".json"), as_json=name.endswith(".json"))
