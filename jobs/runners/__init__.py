"""One module for each test runner, with the probe that records its results."""
