"""The work: the review engine, and the service that runs it."""
