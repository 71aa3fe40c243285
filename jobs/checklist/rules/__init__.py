"""One rule family a file. `jobs.checklist.catalogue` lists them."""
