"""JSON, JSON with comments, TOML and INI from a repository, and accessors for data of unknown shape."""

import json
from collections.abc import Callable, Mapping
from typing import Literal

from config.yaml_reader import parse_yaml

Data = Mapping[str, object]
DataFormat = Literal["json", "jsonc", "toml", "ini", "yaml"]

MAX_JSONC_CHARACTERS = 100_000  # json5 reads about 50,000 a second


class DataError(ValueError):
    """The text is not in the format asked for. The message is the parser's."""


def parse_data(text: str, data_format: DataFormat) -> object:
    """Plain dicts, lists and scalars. An INI file is a dict of sections, each a dict of strings."""
    try:
        return _PARSERS[data_format](text)
    except ValueError as error:
        raise DataError(str(error)) from None
    except RecursionError:
        raise DataError("it is nested too deeply") from None


def parse_table(text: str, data_format: DataFormat) -> Data:
    """The top-level table. Text that cannot be parsed, or that holds anything else, reads as empty."""
    try:
        return table(parse_data(text, data_format))
    except DataError:
        return {}


def table(data: object, *keys: str) -> Data:
    """The table under these nested keys, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(value: object) -> list[str]:
    """The items of a list that are strings. Anything but a list has none."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def nested_strings(value: object) -> list[str]:
    """Every string among the values, at any depth, the shallowest first."""
    found, pending = [], [value]
    for item in pending:
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
    return found


def _parse_jsonc(text: str) -> object:
    try:
        return json.loads(text)  # most files have no comments, and this is a thousand times as fast
    except ValueError:
        if len(text) > MAX_JSONC_CHARACTERS:
            raise ValueError(f"it is not plain JSON, and has over {MAX_JSONC_CHARACTERS:,} characters") from None
    import json5

    return json5.loads(text)


def _parse_toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _parse_ini(text: str) -> object:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(str(error)) from None
    return {section: dict(parser[section]) for section in parser.sections()}


_PARSERS: dict[DataFormat, Callable[[str], object]] = {
    "json": json.loads,
    "jsonc": _parse_jsonc,
    "toml": _parse_toml,
    "ini": _parse_ini,
    "yaml": lambda text: parse_yaml(text).value,
}
