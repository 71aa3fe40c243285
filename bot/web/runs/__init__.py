"""The page of a run, behind its check's link."""
