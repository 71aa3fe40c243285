"""Plan reviews on a pull request: which are required, when they run, and what they show."""
