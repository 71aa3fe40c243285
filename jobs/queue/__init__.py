"""A durable task queue and a record store, on Redis and RQ. What the tasks do is in `jobs.service`."""
