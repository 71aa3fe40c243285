"""Whether the verification commands pass."""
