"""What the GitHub App does: it keeps the state of pull requests, runs their reviews, and publishes the results."""
