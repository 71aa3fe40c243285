"""Plan review: a verified design review, then each checklist that fits. Start at `engine`."""
