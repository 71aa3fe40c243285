"""Mechanical rules, run on the syntax trees of what a change adds."""
