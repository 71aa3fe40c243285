"""Asking a model, within a budget, for answers that code can check. Start at `connect`, `question` and `verify`."""
