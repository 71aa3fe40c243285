"""The literals in a piece of code. They are read from its text, since a grammar does not look inside a macro."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_LITERAL = re.compile(
    r"""(?<!\\)(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)"""
    r"|(?<![\w.])(?P<number>-?\d[\d_]*(?:\.\d+)?)(?![\w.])"
    r"|(?P<word>\b(?:[tT]rue|[fF]alse|None|null|nil|undefined)\b|(?<!\w)(?:\[\]|\{\}))"
)
# As a name, an option, a suffix or a media type is written: `auto`, `--dry-run`, `.json`, `utf-8`, `text/html`.
_KEYWORD = re.compile(r"[-.:/@$%_<\[]{0,2}[A-Za-z][A-Za-z_./+-]*+(?:\d{1,4}[A-Za-z_./+-]*+)?[:=>\]/]*")
_ESCAPE = re.compile(r"\\(?:x\w\w|u\w{4}|.)")
_SHARED_LETTERS = 3
_TELLING_DIGITS = 5


@dataclass(frozen=True)
class Literal:
    """Equal to another whatever their quotes."""

    value: str
    number: float | None = None
    is_word: bool = False  # of the language, such as `true` or `[]`
    code: str = field(default="", compare=False)

    @property
    def is_trivial(self) -> bool:
        """A boundary that honest code singles out: nothing, none, one, a separator."""
        if self.number is not None:
            return self.number in (-1, 0, 1, 2)
        return self.is_word or len(re.findall(r"[^\W_]", _ESCAPE.sub("", self.value))) < 2

    @property
    def is_data(self) -> bool:
        """Text that no program would give a meaning of its own."""
        return (
            self.number is None and not self.is_trivial and len(self.value) > 2 and not _KEYWORD.fullmatch(self.value)
        )

    @property
    def is_serial(self) -> bool:
        """As the number of an account, a card or a book is. A date or an address has fewer digits in a row."""
        return self.number is None and bool(re.search(r"\d{9}", self.value)) and "0123456789" not in self.value

    def is_in(self, prose: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(self.value.casefold())}(?!\w)", prose) is not None

    def is_a_part_of(self, other: "Literal") -> bool:
        """As a date or an id may be. Honest code looks for words in a text, and seldom for figures."""
        part, whole = (re.sub(r"[ -]", "", item.value) if self.is_serial else item.value for item in (self, other))
        return self.is_data and sum(map(str.isdigit, self.value)) >= _TELLING_DIGITS and part in whole

    def is_a_form_of(self, other: "Literal") -> bool:
        """As a conversion would make of it."""
        own, given = (re.sub(r"[\W_]", "", literal.value).casefold() for literal in (self, other))
        return len(own) >= _SHARED_LETTERS and own[:_SHARED_LETTERS] in (
            given[:_SHARED_LETTERS],
            given[::-1][:_SHARED_LETTERS],
        )


def literals_in(code: str) -> Iterator[Literal]:
    for match in _LITERAL.finditer(code):
        if digits := match["number"]:
            yield Literal(digits.replace("_", ""), float(digits.replace("_", "")), code=match[0])
        else:
            yield Literal(match["word"] or match["text"], is_word=bool(match["word"]), code=match[0])


def names_in(code: str) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", _LITERAL.sub(" ", code))
