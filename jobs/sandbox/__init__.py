"""Where a repository's code runs: a throwaway tree with no secrets, no network and a cap on everything."""
