"""GitHub's side of a review: fetching a pull request, check runs, comments, and the syntax of commands."""
