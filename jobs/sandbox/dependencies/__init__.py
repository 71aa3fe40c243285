"""The dependency cache: what set-up installs without the project's code, kept from one review to the next."""
