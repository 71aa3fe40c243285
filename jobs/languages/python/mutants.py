"""How mutants are written in Python."""

from jobs.languages.mutants import MutantSyntax

# It uses no built-in name, since a parameter such as `type` may hide one. An object of any other class
# becomes 0 inside a collection, and raises a TypeError by itself.
_WRONG = """lambda wrong, value, other=lambda: 0: {
"bool": lambda: not value, "int": lambda: value + 1000, "float": lambda: value + 1000,
"str": lambda: "mutant", "bytes": lambda: b"mutant", "set": lambda: {wrong(wrong, part) for part in value} or {0},
"list": lambda: [wrong(wrong, part) for part in value + value[:1]] or [0],
"tuple": lambda: (*[wrong(wrong, part) for part in value],) or (0,),
"dict": lambda: {key: wrong(wrong, part) for key, part in value.items()} or {"mutant": 0},
}.get(value.__class__.__name__, other)()"""

SYNTAX = MutantSyntax(
    negation="not ($)",
    no_statement="pass",
    nothing="None",
    wrong_value=f"(lambda wrong, value: wrong(wrong, value, None))({_WRONG}, ($))",
    type_error=r"(?m)^(?:E +)?(?:Type|Attribute)Error\b",
    boolean_kinds=("comparison_operator", "not_operator"),
    condition_at={"conditional_expression": 1, "if_clause": 0},
)
