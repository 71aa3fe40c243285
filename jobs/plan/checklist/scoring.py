"""From answers to a rating and a score."""

from collections.abc import Sequence

from jobs.contracts.plan import QuestionAnswer, QuestionLabel, Rating, Score

_MOST_OPEN_FOR_SOLID = 2


def score_of(questions: Sequence[QuestionLabel], answers: dict[str, QuestionAnswer]) -> Score:
    weighed = [(4 - each.gate, answers[each.id].status) for each in questions]
    applicable = sum(weight for weight, status in weighed if status != "N/A")
    passed = sum(weight for weight, status in weighed if status == "PASS")
    is_known = applicable and all(status != "UNDECIDED" for _, status in weighed)
    return Score(rating=_rating(weighed), score=round(100 * passed / applicable) if is_known else None, answers=answers)


def _rating(weighed: Sequence[tuple[int, str]]) -> Rating | None:
    if (3, "NEEDS_UPDATE") in weighed:
        return "REWORK"
    if (3, "UNDECIDED") in weighed or (2, "UNDECIDED") in weighed:
        return None
    still_open = weighed.count((2, "NEEDS_UPDATE"))
    return "READY" if not still_open else "SOLID" if still_open <= _MOST_OPEN_FOR_SOLID else "GAPS"
