"""What all contract values share."""

import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)

    def replace(self, **fields: object) -> Self:
        """A copy with these fields changed. They are not validated."""
        return self.model_copy(update=fields)


def fingerprint(*parts: str) -> str:
    """A short id that people can type, and that white space does not change."""
    plain = "\0".join(" ".join(part.split()) for part in parts)
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:6]
