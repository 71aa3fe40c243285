"""The web application. A new route is a module with a `router`, listed here."""

import socket

import structlog
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse

from bot.web import health, metrics, webhook
from bot.web.runs import routes as runs
from bot.web.setup import routes as setup
from bot.web.state import State
from config.settings.service import ServiceSettings
from jobs.queue.agenda import Agenda
from jobs.queue.connection import connect_to, redis_url
from jobs.queue.intake import Intake

log = structlog.get_logger()


def create_app(settings: ServiceSettings, setup_token: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _refuse})
    app.state.shared = State(Agenda(connect_to(settings), settings), Intake(redis_url(settings)), setup_token)
    for routes in (webhook, health, metrics, runs, setup):
        app.include_router(routes.router)
    return app


def run_web(listener: socket.socket, setup_token: str | None) -> None:
    app = create_app(ServiceSettings.load(), setup_token)
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


async def _refuse(request: Request, refusal: HTTPException) -> JSONResponse:
    delivery = request.headers.get("x-github-delivery", "")[:64]
    log.warning("request refused", status=refusal.status_code, why=refusal.detail, delivery=delivery)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code)
