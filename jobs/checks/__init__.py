"""One module or package for each check. `base` has the interface, and `jobs.engine` lists them in order."""
