"""Bugs that a change brings: found by one model, confirmed by another, and where possible shown by a test."""
