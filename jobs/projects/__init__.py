"""The projects in a repository, and what their commands really run."""
