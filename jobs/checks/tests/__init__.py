"""The test comparison: the new tests on the old code, and the old tests on the new code."""
