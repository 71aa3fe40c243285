"""The sandbox on podman or Docker: for a policy's `sandbox.image`, and for machines without bubblewrap."""
