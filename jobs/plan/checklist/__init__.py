"""The checklist loop: evaluators, edits and consolidation. `loop` decides, `passes` acts."""
