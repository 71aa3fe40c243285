"""Code that switches the type checker off. Tests pass wrong types on purpose."""

from jobs.checks.lint.rule import Rule

RULE = Rule("type-weakening", lambda source: source.language.lint.weak_types(source), roles=("source", "script"))
