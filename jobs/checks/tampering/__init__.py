"""Whatever makes a failing check stop counting, found without running anything."""
