"""One rule family a file. `jobs.checks.lint.catalogue` lists them."""
