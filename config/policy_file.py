"""Reads a policy file, and explains each error with its line and key."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from config.errors import PolicyError
from config.policy import GateCheckId, Policy, PolicySection
from config.rules import DEFAULT_SEVERITY
from config.text import shorten
from config.yaml_reader import Location, ParsedYaml, YamlError, dotted, parse_yaml

POLICY_PATHS = (".github/verdictbot.yml", ".github/verdictbot.yaml")

_MAX_ERRORS_SHOWN = 10


def parse_policy(text: str, name: str = POLICY_PATHS[0]) -> Policy:
    try:
        parsed = parse_yaml(text)
    except YamlError as error:
        raise PolicyError(f"{_position(name, error.line)}: {error}") from None
    try:
        return Policy.model_validate({} if parsed.value is None else parsed.value)
    except ValidationError as error:
        messages = [_describe(details, parsed, name) for details in error.errors()[:_MAX_ERRORS_SHOWN]]
        raise PolicyError("\n".join(messages)) from None


def _position(name: str, line: int | None) -> str:
    return f"{name}, line {line}" if line else name


def _describe(error: ErrorDetails, parsed: ParsedYaml, name: str) -> str:
    location = tuple(part for part in error["loc"] if part not in ("<step>", "<check>", "[key]"))
    position = _position(name, parsed.line_of(location))
    if error["type"] == "extra_forbidden" or (error["type"] == "literal_error" and error["loc"][-1] == "[key]"):
        return f"{position}: {_unknown_key(location, error['loc'])}"
    return f"{position}: {shorten(dotted(location), 80) or 'the file'} {_explanation(error, location)}"


def _explanation(error: ErrorDetails, location: Location) -> str:
    if location == ("version",):
        return "must be 1, the only policy format that this verdictbot reads"
    return {
        "missing": "is missing",
        "tuple_type": "should be a list",
        "model_type": "should be a mapping of keys to values",
        "dict_type": "should be a mapping of keys to values",
        "too_short": "must not be empty",
        "string_too_short": "must not be empty",
        "value_error": error["msg"].replace("Value error, ", "is wrong: "),
    }.get(error["type"], error["msg"].removeprefix("Input ").removeprefix("String "))


def _unknown_key(location: Location, full_location: Location) -> str:
    key = str(location[-1])
    if " " in key.strip() and "<check>" not in full_location and location[0] in ("setup", "verify"):
        return "a command with a colon in it needs quotes"
    valid = sorted(_keys_beside(full_location))
    within = f" in {dotted(location[:-1])}" if len(location) > 1 else ""
    nearest = get_close_matches(key.lower(), valid, n=1, cutoff=0)[0]
    return f"unknown key {shorten(key, 60)!r}{within}; the nearest valid key is {nearest!r}"


def _keys_beside(location: Location) -> Iterable[str]:
    if len(location) == 1:
        return Policy.key_names()
    top = str(location[0])
    if top == "rules":
        return DEFAULT_SEVERITY
    if top == "gate":
        return get_args(GateCheckId)
    section: type[PolicySection] = Policy
    for part in location[:-1]:
        if part in section.model_fields:
            candidates = list(_sections_in(section.model_fields[str(part)].annotation))
            section = candidates[-1 if "<check>" in location else 0]
    return section.key_names()


def _sections_in(annotation: object) -> Iterator[type[PolicySection]]:
    if isinstance(annotation, type) and issubclass(annotation, PolicySection):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
