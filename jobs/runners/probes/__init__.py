"""Files that run inside the sandbox, under the project's own interpreters. The host only reads them."""
