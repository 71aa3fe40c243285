"""A result as people and other tools read it."""
