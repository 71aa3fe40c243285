"""Bytes to text, however the file was saved."""

import codecs
import re

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SNIFFED_BYTES = 8000
_TERMINAL_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")


def decode(data: bytes) -> str:
    """The text with no byte order mark and with LF line ends. Never fails, and keeps git's line numbers."""
    return _decode(data).replace("\r\n", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def is_binary(data: bytes) -> bool:
    """Narrower than git's test, under which one NUL in a comment would hide a whole source file."""
    if data.startswith(tuple(mark for mark, _ in _MARKS)) or b"\0" not in data[:_SNIFFED_BYTES]:
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return data.count(0) * 10 > len(data)


def without_colours(text: str) -> str:
    return _TERMINAL_SEQUENCE.sub("", text)


def split_lines(text: str) -> list[str]:
    """Lines as git and GitHub count them; `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
