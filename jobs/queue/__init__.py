"""Work that outlives any process: what is to be done, what is known, and the workers that do it."""
