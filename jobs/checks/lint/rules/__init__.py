"""One rule a file. `jobs.checks.lint.registry` lists them."""
