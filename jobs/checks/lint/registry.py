"""Every rule that works on syntax trees. A new rule is a file in `rules/`, a line here and an id in `config.rules`."""

from collections.abc import Sequence

from config.policy import Policy
from jobs.checks.lint.import_rules import import_rules
from jobs.checks.lint.rule import Rule
from jobs.checks.lint.rules import (
    dead_code,
    debug_output,
    import_boundary,
    missing_await,
    missing_error_return,
    swallowed_error,
    todo,
    type_weakening,
    unused_export,
    vacuous_test,
)
from jobs.contracts.requirements import Document
from jobs.languages.syntax import ImportGraph


def syntax_rules(policy: Policy, instructions: Sequence[Document]) -> list[Rule]:
    """The rules for one review: some remember what they have read of its commits."""
    imports = ImportGraph()
    return [
        type_weakening.RULE,
        swallowed_error.RULE,
        debug_output.RULE,
        todo.RULE,
        vacuous_test.RULE,
        missing_await.rule(imports),
        missing_error_return.RULE,
        dead_code.RULE,
        unused_export.RULE,
        import_boundary.rule(import_rules(policy, instructions), imports),
    ]
