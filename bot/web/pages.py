"""Renders the pages. They hold untrusted text, and their URLs are secrets."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from config.text import plural
from jobs.report.escape import printable

PRIVATE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}

_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def page(template: str, status: int = 200, *, forms_to: str = "'none'", **values: object) -> HTMLResponse:
    """No script runs on a page, and nothing is loaded into it."""
    style, style_hash = _style()
    policy = (
        f"default-src 'none'; style-src '{style_hash}'; img-src data:; form-action {forms_to}; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    html = _templates().get_template(f"{template}.html").render(style=style, **values)
    return HTMLResponse(html, status, PRIVATE_HEADERS | {"Content-Security-Policy": policy})


def notice(status: int, title: str, text: str) -> HTMLResponse:
    return page("notice", status, title=title, text=text)


def prose(text: str) -> Markup:
    """Plain text, in which only `code spans` mean something."""
    pieces = _CODE_SPAN.split(printable(text))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(piece) if index % 2 else piece for index, piece in enumerate(pieces))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.web"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(prose=prose, plural=plural)
    return templates


@cache
def _style() -> tuple[Markup, str]:
    text = files("bot.web").joinpath("templates", "style.css").read_text(encoding="utf-8")
    return Markup(text), f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
