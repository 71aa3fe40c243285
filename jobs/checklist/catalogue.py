"""Every rule that works on syntax trees. A new rule is a file in `rules/` and a line here."""

from collections.abc import Sequence

from config.policy import Policy
from jobs.checklist.rule import Rule
from jobs.checklist.rules import debug_output, swallowed_error, todo, type_weakening, vacuous_test
from jobs.contracts.duties import Document


def syntax_rules(policy: Policy, instructions: Sequence[Document]) -> list[Rule]:
    return [
        type_weakening.RULE,
        swallowed_error.RULE,
        debug_output.RULE,
        todo.RULE,
        vacuous_test.RULE,
    ]
