"""The check that the docs still match the code."""
