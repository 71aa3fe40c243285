"""Changes one value of a valid JSON text, and leaves every other character as it is."""

import json
from dataclasses import dataclass

from config.yaml_reader import Location

_DECODER = json.JSONDecoder()
_BETWEEN = " \t\r\n,:\ufeff"


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value: int
    end: int


def put(text: str, location: Location, value: object) -> str:
    """A key or index that is not there yet is added last. Its container must have a member to take the style from."""
    opening, members = _container(text, location[:-1])
    key, last = location[-1], members[-1]
    is_spread = "\n" in text[opening : members[0].start]
    margin = _margin(text, last.start) if is_spread else None
    if found := next((member for member in members if member.key == key), None):
        if _DECODER.raw_decode(text, found.value)[0] == value:
            return text
        return text[: found.value] + _written(value, text, margin) + text[found.end :]
    separator = _comma(text) if margin is None else f",{_newline(text)}{margin}"
    name = _written(key, text, None) + _colon(text) if isinstance(key, str) else ""
    return text[: last.end] + separator + name + _written(value, text, margin) + text[last.end :]


def drop(text: str, location: Location) -> str:
    """Undoes the `put` of a new key. The container must have another."""
    _, members = _container(text, location[:-1])
    for at, member in enumerate(members):
        if member.key == location[-1]:
            start, end = (members[at - 1].end, member.end) if at else (member.start, members[1].start)
            return text[:start] + text[end:]
    return text


def _container(text: str, location: Location) -> tuple[int, list[_Member]]:
    opening = _skip(text, 0)
    for key in location:
        opening = next(member.value for member in _members(text, opening) if member.key == key)
    return opening, _members(text, opening)


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, after = _DECODER.raw_decode(text, at) if text[opening] == "{" else (len(members), at)
        value = _skip(text, after)
        members.append(_Member(key, at, value, _DECODER.raw_decode(text, value)[1]))
        at = _skip(text, members[-1].end)
    return members


def _skip(text: str, at: int) -> int:
    while text[at] in _BETWEEN:
        at += 1
    return at


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _written(value: object, text: str, margin: str | None) -> str:
    """`margin` is None where the value has to stay on its line."""
    keeps_lists_on_a_line = isinstance(value, list) and '["' in text
    if margin is None or keeps_lists_on_a_line or not value or not isinstance(value, dict | list):
        escapes = text.isascii() and "\\u" in text
        return json.dumps(value, ensure_ascii=escapes, separators=(_comma(text), _colon(text)))
    inner = margin + _margin(text, text.index('"'))
    if isinstance(value, dict):
        ends, colon = "{}", _colon(text)
        rows = [_written(key, text, None) + colon + _written(member, text, inner) for key, member in value.items()]
    else:
        ends, rows = "[]", [_written(member, text, inner) for member in value]
    line = _newline(text)
    return ends[0] + ",".join(line + inner + row for row in rows) + line + margin + ends[1]


def _colon(text: str) -> str:
    first = _members(text, _skip(text, 0))[0]
    return ": " if text[first.value - 1].isspace() else ":"


def _comma(text: str) -> str:
    return _colon(text).replace(":", ",")


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
