"""The other tests mean something only if the fake refuses what the API refuses."""

import pytest

from tests.fakes.model.replies import nothing_found
from tests.fakes.model.server import KEY, FakeModel

USER = {"role": "user", "content": "Hello"}
SAID = {"role": "assistant", "content": "Never said"}


def closed(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def answering(schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"temperature": 0}, "temperature"),
        ({"messages": [USER, SAID]}, "prefill"),
        ({"messages": [USER, SAID, USER]}, "history"),
        ({"tool_choice": {"type": "any"}}, "forced"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "adaptive"),
        (answering(closed(n={"type": "integer", "minimum": 1})), "minimum"),
        (answering(closed(n={"oneOf": []})), "oneOf"),
        (answering(closed(n={"type": "object"})), "closed"),
        (answering(closed(n=closed())), "dict"),
        (answering({"$ref": "#/$defs/A", "$defs": {"A": closed(a={"$ref": "#/$defs/A"})}}), "recursion"),
        (answering(closed(**{f"f{n}": {"type": "string"} for n in range(25)})), "optional"),
        (answering(closed(**{f"f{n}": {"type": ["string", "null"]} for n in range(17)})), "unions"),
    ],
)
def test_the_fake_refuses(fields, complaint):
    import anthropic

    with FakeModel() as fake, anthropic.Anthropic(api_key=KEY, base_url=fake.url) as client:
        fake.otherwise(nothing_found())
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            client.messages.create(model="claude-sonnet-5-6", max_tokens=10, messages=[USER], extra_body=fields)
    assert len(fake.faults) == 1
