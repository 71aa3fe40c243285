"""The checklist loop: evaluators, edits and consolidation. `state` decides, `passes` acts."""
