"""The web application."""

import socket

import structlog
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse

from bot.web import routes, webhook
from bot.web.state import WebState
from config.settings.service import ServiceSettings

log = structlog.get_logger()


def run_web(listener: socket.socket, setup_token: str | None) -> None:
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _refuse})
    app.state.shared = WebState(ServiceSettings.load(), setup_token)
    app.include_router(webhook.router)
    app.include_router(routes.router)
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


async def _refuse(request: Request, refusal: HTTPException) -> JSONResponse:
    delivery = request.headers.get("x-github-delivery", "")[:64]
    log.warning("request refused", status=refusal.status_code, why=refusal.detail, delivery=delivery)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code)
