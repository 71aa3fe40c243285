"""The part of a review that takes a model: criteria, stated rules, the spec, and what syntax cannot settle."""
