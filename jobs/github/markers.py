"""The hidden first line by which we know our own comments. Anyone can write one, so check the author too."""

import re

PREFIX = "<!-- verdictbot:"

_MARKER = re.compile(rf"{PREFIX}([\w/-]{{1,80}}) -->", re.ASCII)


def marked(name: str, text: str) -> str:
    return f"{PREFIX}{name} -->\n{text}"


def marker_of(body: str) -> str | None:
    match = _MARKER.match(body)
    return match[1] if match else None


def finding_of(body: str, topic: str = "") -> str | None:
    """The id of the finding whose thread this comment opened."""
    kind, _, finding_id = (marker_of(body) or "").partition("/")
    return finding_id if kind == f"{topic}finding" else None
