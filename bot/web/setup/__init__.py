"""First start: registers the App by GitHub's manifest flow."""
