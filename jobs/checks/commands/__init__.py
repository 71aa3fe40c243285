"""Runs the verification commands, and says whose fault a failure is."""
