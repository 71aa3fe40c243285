"""Finding what to install and what to run."""
