"""The web process. It queues work and serves pages, and imports neither the SDKs nor the engine."""
