"""What code reviews and plan reviews share: execution and retries, the log, the budget and metrics."""
