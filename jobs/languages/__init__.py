"""Syntax trees, and what can be read from them: tests, exports and imports. Knows no rule."""
