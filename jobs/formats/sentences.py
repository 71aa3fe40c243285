"""Splits running text into sentences."""

import re

# Chinese and Japanese put no space after their marks.
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])\s*")
_CLAUSE_END = re.compile(rf"{_SENTENCE_END.pattern}|(?<=;)\s+")


def sentences(text: str, *, at_semicolons: bool = False) -> list[str]:
    """The sentences with their closing marks. None is empty, and only the space between them is lost."""
    end = _CLAUSE_END if at_semicolons else _SENTENCE_END
    return [sentence for sentence in end.split(text.strip()) if sentence]
