"""The number that a command printed last."""

import math
import re

# Digits at the end of a word (`p95`) are no number. `nan` is one, so that an earlier number does not stand in for it.
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf|infinity)\b)", re.I | re.A)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def last_number(output: str) -> float | None:
    """None if there is none, or if the last is not plainly one finite amount, as with `nan`, `1.2.3` or `12,5`."""
    found = _NUMBER.findall(output.replace("\N{MINUS SIGN}", "-"))
    if not found:
        return None
    try:
        number = float(found[-1].replace(",", "") if _THOUSANDS.fullmatch(found[-1]) else found[-1])
    except ValueError:
        return None
    return number if math.isfinite(number) else None
