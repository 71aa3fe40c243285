"""The base of the values that the service stores."""

from typing import Self

from pydantic import ConfigDict

from jobs.contracts.base import Value


class StoredValue(Value):
    """Stored data outlives the code that wrote it. To rename a field, keep its stored name as the field's `alias`."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    def updated(self, **changes: object) -> Self:
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(unknown)}")
        return self.model_copy(update=changes)
