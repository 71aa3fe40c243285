"""The dependency cache: what setup installs without the project's code, kept from one review to the next."""
