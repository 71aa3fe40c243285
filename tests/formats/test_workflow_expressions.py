import random

import pytest

from jobs.formats.workflow_expressions import PartlyKnown, Unknown, condition, evaluate, interpolate

CONTEXTS = {
    "matrix": {"os": "Ubuntu", "n": "20", "on": True, "items": [{"name": "a"}, {"name": "b"}]},
    "github": PartlyKnown("github", {"event_name": "push"}),
}


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("MATRIX.os", "Ubuntu"),
        ("matrix['n'] == 20 && matrix.os == 'ubuntu'", "true"),
        ("'3.10' == '3.1'", "false"),
        ("matrix.absent || 'it''s }}'", "it's }}"),
        ("matrix.absent == ''", "true"),
        ("!matrix.on || 1 < 2 && 0x10", "16"),
        ("matrix.n >= 22 && 'new' || 'old'", "old"),
        ("join(matrix.items.*.name, '+')", "a+b"),
        ("matrix.items[1].name", "b"),
        ("contains(fromJSON('[\"push\"]'), github.event_name)", "true"),
        ("format('{0}{{{1}}}', 'a', 1)", "a{1}"),
        ("startsWith(matrix.os, 'ub') && !endsWith(matrix.os, 'x')", "true"),
        ("secrets.KEY", "${{secrets.KEY}}"),
        ("format('-{0}', github.sha)", "${{github.sha}}"),
        ("steps.a.outputs.b || 'default'", "${{steps.a.outputs.b}}"),
        ("false && secrets.KEY", "false"),
        ("matrix.os ==", "${{expression}}"),
    ],
)
def test_an_expression_gives_its_value_or_a_hole(expression, text):
    assert interpolate(f"<${{{{ {expression} }}}}>", CONTEXTS) == f"<{text}>"


def test_an_unknown_never_decides_what_either_of_its_values_would_not():
    rng = random.Random(1)

    def expression(depth):
        if not depth:
            return rng.choice(["true", "false", "vars.x", "!vars.x"])
        return (
            f"{rng.choice(['', '!'])}({expression(depth - 1)} {rng.choice(['&&', '||', '=='])} {expression(depth - 1)})"
        )

    decided = 0
    for text in (expression(rng.randint(1, 3)) for _ in range(500)):
        if not isinstance(result := condition(text, {}), Unknown):
            decided += 1
            assert {condition(text, {"vars": {"x": value}}) for value in (True, False)} == {result}, text
    assert decided > 100


def test_no_text_raises():
    rng = random.Random(2)
    tokens = [
        *"()[].*!,'",
        "&&",
        "==",
        "<",
        "matrix",
        "items",
        "1",
        "format",
        "fromJSON",
        "join",
        "'a'",
        "vars",
        "null",
    ]
    for _ in range(3000):
        assert isinstance(
            interpolate("${{ " + " ".join(rng.choices(tokens, k=rng.randint(0, 8))) + " }}", CONTEXTS), str
        )
    assert evaluate("(" * 5000, {}) == Unknown("expression")
