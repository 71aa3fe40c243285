"""POST /webhook: check the signature, put the event on the agenda, and answer. A 2xx means that it will be done."""

import hashlib
import hmac
import re
from contextlib import suppress
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from pydantic_core import from_json
from redis import RedisError
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from bot.web.events import Entries, entries_for
from bot.web.state import State, state_of
from jobs.queue.agenda import Agenda
from jobs.queue.tasks import Lane

MOST_BYTES = 25 * 1024 * 1024  # GitHub's own limit

_DELIVERY = re.compile(r"[\w-]{1,64}", re.ASCII)

router = APIRouter()
log = structlog.get_logger()


@router.post("/webhook")
async def receive(request: Request) -> JSONResponse:
    state = state_of(request)
    try:
        answer = await _answer(state, request)
    except HTTPException as refusal:
        state.answers[refusal.status_code] += 1
        raise
    state.answers[answer.status_code] += 1
    return answer


async def _answer(state: State, request: Request) -> JSONResponse:
    if state.unconfigured or state.github.webhook_secret is None:
        raise HTTPException(503, state.unconfigured)
    body = await _signed_body(request, state.github.webhook_secret.get_secret_value())
    event, delivery = request.headers.get("x-github-event", "")[:64], request.headers.get("x-github-delivery", "")
    if not _DELIVERY.fullmatch(delivery):
        delivery = hashlib.sha256(body).hexdigest()[:32]
    entries = _read(event, body, delivery)
    if not entries:
        return JSONResponse({"status": "ignored"})
    if not all(state.agenda.settings.allows(task.repo.account) for task, _ in entries):
        raise HTTPException(403, "This account is not among VERDICTBOT_ALLOWED_ACCOUNTS.")
    try:
        lanes = [task.lane for task, note in entries if await state.intake.accept(task, note)]
    except RedisError:
        raise HTTPException(503, "Redis is unavailable, so the delivery was not queued.") from None
    log.debug("delivery queued", delivery=delivery, kind=event, task=entries[0][0].key)
    call = BackgroundTask(_call_workers, state.agenda, lanes) if lanes else None
    return JSONResponse({"status": "queued"}, 202, background=call)


def is_signed(body: bytes, secret: str, signature: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


async def _signed_body(request: Request, secret: str) -> bytes:
    too_large = HTTPException(413, f"The body is larger than {MOST_BYTES >> 20} MiB.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    if not is_signed(bytes(body), secret, request.headers.get("x-hub-signature-256", "")):
        raise HTTPException(401, "X-Hub-Signature-256 is missing, or does not match VERDICTBOT_WEBHOOK_SECRET.")
    return bytes(body)


def _read(event: str, body: bytes, delivery: str) -> Entries:
    if not event:
        raise HTTPException(400, "X-GitHub-Event is missing.")
    try:
        is_form = body.startswith(b"payload=")
        payload = from_json(parse_qs(body.decode()).get("payload", [""])[0] if is_form else body)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise HTTPException(400, "The body is not a JSON object.")
    try:
        return entries_for(event, payload, delivery)
    except ValidationError as error:
        fields = ", ".join(".".join(map(str, each["loc"])) for each in error.errors()[:10])
        raise HTTPException(400, f"The {event} event has no usable {fields}.") from None


def _call_workers(agenda: Agenda, lanes: list[Lane]) -> None:
    with suppress(RedisError):  # the sweeper will call them
        for lane in lanes:
            agenda.call_worker(lane)
