"""GET /metrics, for Prometheus. The library is loaded with the first scrape."""

import hmac

from fastapi import APIRouter, HTTPException, Request, Response

from bot.web.state import state_of

router = APIRouter()


@router.get("/metrics")
def metrics(request: Request) -> Response:
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from bot.web.readings import Readings

    state = state_of(request)
    if token := state.agenda.settings.metrics_token:
        given = request.headers.get("authorization", "").partition(" ")[2]
        if not hmac.compare_digest(given.encode(), token.get_secret_value().encode()):
            raise HTTPException(401, "Send VERDICTBOT_METRICS_TOKEN as a bearer token.")
    return Response(generate_latest(Readings(state.agenda, dict(state.answers))), media_type=CONTENT_TYPE_PLAIN_0_0_4)
