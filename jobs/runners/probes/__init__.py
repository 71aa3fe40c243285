"""What all probes share. These files run inside the sandbox, under the project's own interpreters."""
