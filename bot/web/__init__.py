"""The web process. It imports neither SDK nor the engine, and does no work but to queue it."""
