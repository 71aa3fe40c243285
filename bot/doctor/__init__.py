"""Tries each thing that a review depends on, and says how to fix what fails."""
