"""The gate: the checks of docs, decision records and metrics."""
