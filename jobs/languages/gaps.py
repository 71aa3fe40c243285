"""Valid TypeScript that the grammar lacks, respelled so that it parses. Every character keeps its place."""

import re

_GENERIC_SIGNATURE = re.compile(r"\s+<(?:$|(?:const )?[A-Z]\w*(?: extends |,| = |>\())")
_ENDS_A_TYPE = re.compile(r"(?:[\w\])}\"']|(?<!=)>)$")
_TYPE_STAR = re.compile(r"(?<=\bexport )type(?= \*)")
_VARIANCE = re.compile(
    r"(?:(?<=<)|(?<=, )|(?<=  )|(?<=\t))(?:in out|in|out)(?= [A-Z]\w*(?:[,>]| extends | = |$))", re.M
)


def respell(text: str) -> str:
    for modifier in (_TYPE_STAR, _VARIANCE):
        text = modifier.sub(lambda match: " " * len(match[0]), text)
    return "\n".join(_separate_signatures(text.split("\n")))


def _separate_signatures(lines: list[str]) -> list[str]:
    """With no semicolon before it, `<T>(value: T): T` is taken for type arguments of the line above."""
    separated, previous = [], ""
    for line in lines:
        needs_semicolon = _GENERIC_SIGNATURE.match(line) and _ENDS_A_TYPE.search(previous[-2:])
        separated.append(f";{line[1:]}" if needs_semicolon else line)
        code = line.partition("//")[0].strip()
        if code and not code.startswith(("/*", "*")):
            previous = code
    return separated
