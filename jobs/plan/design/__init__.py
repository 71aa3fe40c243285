"""The design review: a critic, a verifier for each finding, and a revision. `state` decides, `rounds` acts."""
