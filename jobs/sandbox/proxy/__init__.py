"""The only way out of the sandbox: an HTTP proxy in the worker, which setup commands use."""
