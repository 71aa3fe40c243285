"""Whether the tests mean anything."""
