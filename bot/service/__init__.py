"""The processes of a running service, and what keeps them alive."""
