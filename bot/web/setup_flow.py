"""Registers the App by GitHub's manifest flow, in three pages: the form, the step to GitHub, and the way back."""

import re
import subprocess
import sys
import threading
from collections.abc import Mapping

import structlog
from fastapi import Response

from bot.web.pages import notice, page
from bot.web.setup_form import SetupForm, SetupFormError, is_local, verify_state
from bot.web.state import WebState, is_same_secret
from config.manifest import read_manifest
from config.settings.registration import read_registration

log = structlog.get_logger()

_CODE = re.compile(r"[\w-]{8,200}", re.ASCII)
_CONVERSION_SECONDS = 120
_registering = threading.Lock()


def begin(state: WebState, fields: Mapping[str, str], visited_url: str) -> Response:
    if not (token := state.setup_token):
        return _closed()
    if not is_same_secret(fields.get("token", ""), token):
        return notice(403, "This is not the setup link", "`verdictbot serve` prints a new one each time it starts.")
    github = state.github
    guess = "" if is_local(visited_url) else visited_url.rstrip("/").replace("http://", "https://", 1)
    form = SetupForm.of(fields, github.public_url or fields.get("url", guess))
    shared = {"token": token, "fixed_url": bool(github.public_url)}
    if "review" not in fields:
        return page("setup/choose", 200, forms_to="'self'", form=form, problem="", **shared)
    try:
        form = form.validated(github.github_url)
    except SetupFormError as error:
        return page("setup/choose", 400, forms_to="'self'", form=form, problem=str(error), **shared)
    return page(
        "setup/create",
        forms_to="https: http:",  # browsers apply this to redirects too: to single sign-on, and back here
        form=form,
        manifest=form.manifest(read_manifest()),
        action=form.form_url(github.github_url, token),
    )


def finish(state: WebState, code: str, signed_state: str) -> Response:
    with _registering:
        if not (token := state.setup_token):
            return _closed()
        public_url = verify_state(signed_state, token)
        if public_url is None or not _CODE.fullmatch(code):
            fix = "Open the link that `verdictbot serve` printed at its last start, and begin again."
            return notice(403, "This did not come from the setup page", f"Nothing was stored. {fix}")
        problem = _register(code, public_url)
    if (app := read_registration(state.queue.settings.data_dir)) is None:
        log.error("the App was not registered", why=problem)
        return notice(502, "The App's credentials did not arrive", problem)
    log.info("App registered", app=app.app_id, install=f"{app.html_url}/installations/new")
    return page("setup/done", app_url=app.html_url, problem=state.credentials_problem)


def _register(code: str, public_url: str) -> str:
    command = [sys.executable, "-I", "-m", "bot.service.register"]
    try:
        done = subprocess.run(
            command, input=f"{code}\n{public_url}", stdout=subprocess.PIPE, text=True, timeout=_CONVERSION_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "GitHub did not answer in time. Reload this page to try again."
    return done.stdout or "The service's log has the details."


def _closed() -> Response:
    return notice(404, "Setup is closed", "This service has its App's settings. `verdictbot doctor` checks them.")
