"""Bugs that a change introduces: found by one model, confirmed by another, and if possible reproduced by a test."""
