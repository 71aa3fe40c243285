"""The GitHub client: the one place that imports githubkit. `models` and `errors` do not, and import quickly."""
