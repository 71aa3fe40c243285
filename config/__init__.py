"""What can be set: operator settings, repository policy, and data."""
