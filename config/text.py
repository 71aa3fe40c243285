"""Bytes to text, however the file was saved, and small helpers for text."""

import re
import unicodedata
from collections.abc import Sequence

from charset_normalizer import CharsetMatch, from_bytes

# Any bytes are valid Latin-1, so one of these always fits. UTF-16 and UTF-32 need their byte order mark.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_SNIFFED_BYTES = 8000
_TERMINAL_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")

# Chinese and Japanese put no space after their marks.
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])\s*")
_CLAUSE_END = re.compile(rf"{_SENTENCE_END.pattern}|(?<=;)\s+")


def decode(data: bytes) -> str:
    """The text with no byte order mark and with LF line ends. Never fails, and keeps git's line numbers."""
    return str(_read(data)).replace("\r\n", "\n")


def encoding_of(data: bytes) -> str:
    """The codec that `decode` uses, for a file that must be written back as it was."""
    return _read(data).encoding


def is_binary(data: bytes) -> bool:
    """Narrower than git's test, under which one NUL in a comment would hide a whole source file."""
    if b"\0" not in data[:_SNIFFED_BYTES]:
        return False
    text = _read(data)
    return not text.bom and (text.encoding != "utf_8" or data.count(0) * 10 > len(data))


def _read(data: bytes) -> CharsetMatch:
    # With no sample to score, the first encoding that fits wins. A score would take a short UTF-8 text for another.
    return from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False)[0]


def encodable(text: str) -> str:
    """JSON, YAML and file names can hold half of a surrogate pair, which UTF-8 cannot. It becomes an escape."""
    return text.encode(errors="backslashreplace").decode()


def without_colours(text: str) -> str:
    return _TERMINAL_SEQUENCE.sub("", text)


def split_lines(text: str) -> list[str]:
    """Lines as git and GitHub count them; `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def normalize_spaces(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = normalize_spaces(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def fold(text: str) -> str:
    """Lower-case words with no accents, punctuation or emoji."""
    letters = (char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters)))


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def script_line(script: str, folder: str = ".") -> str:
    """A shell script on one line, with its line ends still to be seen."""
    line = " ↵ ".join(filter(None, map(str.strip, split_lines(script))))
    return line if folder == "." else f"cd {folder} && {line}"


def name_some(names: Sequence[str], limit: int = 5) -> str:
    """The first few as code, and how many more there are."""
    shown = ", ".join(f"`{shorten(name, 200)}`" for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def sentences(text: str, *, at_semicolons: bool = False) -> list[str]:
    """The sentences with their closing marks. None is empty, and only the space between them is lost."""
    end = _CLAUSE_END if at_semicolons else _SENTENCE_END
    return [sentence for sentence in end.split(text.strip()) if sentence]
