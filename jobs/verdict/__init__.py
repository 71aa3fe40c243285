"""Pure functions from the checks' results to the verdict."""
