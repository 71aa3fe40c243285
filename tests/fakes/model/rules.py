"""What the real API answers with a 400, or a 404."""

MODELS = ("claude-sonnet-5-6", "claude-sonnet-4-6", "claude-opus-5-5", "claude-opus-5-6", "claude-haiku-5-5")

_FIELDS = {"model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "thinking", "output_config"}
_KEYWORDS = {"type", "title", "description", "properties", "required", "additionalProperties", "items", "minItems"}
_KEYWORDS |= {"enum", "const", "anyOf", "allOf", "format", "default", "$ref", "$defs"}


class RefusedError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise RefusedError(message, status)


def check_request(body):
    require(body.keys() <= _FIELDS, f"{sorted(body.keys() - _FIELDS)}: Extra inputs are not permitted")
    require(1 <= body.get("max_tokens", 0) <= 128_000, "max_tokens: out of range")
    require(body.get("thinking", {}).get("type") in (None, "adaptive"), "thinking: only adaptive is supported")
    require(body.get("tool_choice", {}).get("type") in (None, "auto", "none"), "tool_choice: cannot be forced")
    config = body.get("output_config", {})
    require(config.get("effort") in (None, "low", "medium", "high", "xhigh", "max"), "output_config.effort: unknown")
    _check_messages(body["messages"])
    marked = [block for block in prompt_blocks(body) if "cache_control" in block]
    require(len(marked) <= 4, "A maximum of 4 blocks with cache_control may be provided")
    tools = body.get("tools", [])
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")
    strict = [tool["input_schema"] for tool in tools if tool.get("strict")]
    require(len(strict) <= 20, "tools: too many strict tools")
    _check_schemas([*strict, *([config["format"]["schema"]] if "format" in config else [])])


def prompt_blocks(body):
    """The system prompt and the messages, as one list in the order in which the cache reads them."""
    contents = [body.get("system", []), *(message["content"] for message in body["messages"])]
    return [block for content in contents for block in blocks_of(content)]


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_messages(messages):
    roles = [message["role"] for message in messages]
    require(roles[-1:] == ["user"], "This model does not support assistant message prefill")
    require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "messages: roles must alternate")
    open_calls = []
    for message in messages:
        blocks = blocks_of(message["content"])
        require(blocks, "messages: content must not be empty")
        require(all(block["text"].strip() for block in blocks if block["type"] == "text"), "text must not be blank")
        results = [block.get("tool_use_id") for block in blocks[: len(open_calls)]]
        require(results == open_calls, "each tool_use needs its tool_result at the start of the next message")
        require(all(block["type"] != "tool_result" for block in blocks[len(open_calls) :]), "unexpected tool_result")
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]


def _check_schemas(schemas):
    optional = unions = 0
    for schema in schemas:
        for node in _walk(schema, schema.get("$defs", {}), ()):
            require(node.keys() <= _KEYWORDS, f"schema: {sorted(node.keys() - _KEYWORDS)} is not supported")
            require(node.get("minItems", 0) <= 1, "schema: minItems above 1 is not supported")
            if node.get("type") == "object":
                require(node.get("additionalProperties") is False, "schema: objects must be closed")
                # The API takes this, and can then only ever answer {}.
                require(node.get("properties"), "schema: an object with no properties, such as a dict field")
                optional += len(node["properties"].keys() - set(node.get("required", ())))
            unions += "anyOf" in node or isinstance(node.get("type"), list)
    require(optional <= 24, "schema: too many optional fields")
    require(unions <= 16, "schema: too many unions")


def _walk(node, definitions, within):
    yield node
    if name := node.get("$ref", "").rpartition("/")[2]:
        require(name not in within, "schema: recursion is not supported")
        yield from _walk(definitions[name], definitions, (*within, name))
    items = [node["items"]] if "items" in node else []
    for child in (*node.get("properties", {}).values(), *node.get("anyOf", ()), *node.get("allOf", ()), *items):
        yield from _walk(child, definitions, within)
