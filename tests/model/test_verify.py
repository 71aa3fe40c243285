from itertools import product

from jobs.model.connect import connect
from jobs.model.question import ModelAnswer, Question
from jobs.model.verify import Verification, find_and_verify
from tests.fakes.model import replies

OUTCOMES = ("confirmed", "rejected", "cannot_tell", "refusal")


class Guess(ModelAnswer):
    """Its words are what its verifiers will answer, one each."""

    words: str


def verify(fake_model, guesses):
    def reply(request):
        word = request.item.split()[0]
        return replies.refusal() if word == "refusal" else {"outcome": word}

    fake_model.on(Guess, lambda request: {"words": request.item})
    fake_model.on(Guess, replies.prose(), about="unanswerable")
    fake_model.on(Verification, reply)
    return find_and_verify(
        connect("repo", 2),
        [Question(prompt="Guess.", answer=Guess, item=words) for words in guesses],
        claims=lambda answers: answers,
        verifiers=lambda guess: [Question(prompt="Verify.", answer=Verification, item=w) for w in guess.words.split()],
    )


def test_only_verifiers_that_all_agree_confirm_or_drop_a_claim(fake_model):
    guesses = [" ".join(words) for count in (1, 2) for words in product(OUTCOMES, repeat=count)]
    verified = verify(fake_model, guesses)
    confirmed, dropped = ["confirmed", "confirmed confirmed"], ["rejected", "rejected rejected"]
    assert [guess.words for guess, _ in verified.confirmed] == confirmed
    assert [guess.words for guess, _ in verified.unsettled] == [
        words for words in guesses if words not in confirmed + dropped and "refusal" not in words
    ]
    assert [error.code for error in verified.errors] == ["model-refused"]
    assert {request.model for request in fake_model.asked(Verification)} == {"claude-opus-5-5"}


def test_a_failed_question_is_undecided_and_an_unsettled_claim_is_a_note(fake_model):
    verified = verify(fake_model, ["unanswerable", "cannot_tell", "rejected"])
    result = verified.result((), lambda guess: ("a.py:1", guess.words))
    assert [undecided.code for undecided in result.undecided] == ["model-failed"]
    assert result.notes == ("Suspected at a.py:1, and not confirmed: cannot_tell",)
