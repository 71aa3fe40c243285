"""JSON Schemas that do not depend on the names of Python classes."""

import json
import re
from typing import Any, Literal

from pydantic import BaseModel

_REFERENCE = re.compile(r'(?<="\$ref": "#/\$defs/)[^"]+')


def json_schema(model: type[BaseModel], mode: Literal["validation", "serialization"] = "validation") -> dict[str, Any]:
    """The model's schema, with each definition named by its class's `title=`, which is frozen once released."""
    generated = model.model_json_schema(mode=mode)
    titles = {name: definition.get("title", name) for name, definition in generated.get("$defs", {}).items()}
    if len(set(titles.values())) < len(titles):
        raise TypeError(f"Two classes in {model.__name__} have the same title. A subclass needs one of its own.")
    schema: dict[str, Any] = json.loads(_REFERENCE.sub(lambda name: titles[name[0]], json.dumps(generated)))
    if titles:
        schema["$defs"] = {titles[name]: schema["$defs"][name] for name in sorted(titles, key=titles.__getitem__)}
    return schema
