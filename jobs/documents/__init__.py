"""Readers of what people write: instructions, specs, descriptions."""
