"""Field types for the files that people write by hand."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from config.globs import pattern_error


def fold_keys(data: dict[str, object], known: set[str]) -> dict[str, object]:
    """Spell the known keys as the schema does: `Fail-On` is `fail_on`. Other keys stay as they are."""
    folded: dict[str, object] = {}
    for key, value in data.items():
        plain = str(key).strip().lower().replace("-", "_").replace(" ", "_")
        name = plain if plain in known else key
        if name in folded:
            raise ValueError(f"the key {name!r} appears twice")
        folded[name] = value
    return folded


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _valid_pattern(pattern: str) -> str:
    if error := pattern_error(pattern):
        raise ValueError(error)
    return pattern


def host_rule(rule: str) -> str:
    if not re.fullmatch(r"(\*|(\*\.)?[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", rule):
        raise ValueError("each entry must be a host, host:port, *.domain or *, with no scheme and no path")
    return rule


def _inside_repository(kind: str, name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"must be a {kind} inside the repository")
    return str(path)


def from_text(parse: Callable[[str], object], **options: object) -> BeforeValidator:
    """Lets a field be given as text. Any other value goes to the field as it is."""
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value, **options)


AnyCase = from_text(lambda text: text.strip().lower())
OneOrMany = from_text(lambda text: [text])

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_without_nul)]
Texts = Annotated[tuple[Text, ...], OneOrMany]
Patterns = Annotated[tuple[Annotated[Text, AfterValidator(_valid_pattern)], ...], OneOrMany]
Folder = Annotated[Text, AfterValidator(partial(_inside_repository, "folder"))]
Paths = Annotated[tuple[Annotated[Text, AfterValidator(partial(_inside_repository, "path"))], ...], OneOrMany]
Hosts = Annotated[tuple[Annotated[str, AnyCase, AfterValidator(host_rule)], ...], OneOrMany]
