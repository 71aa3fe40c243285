"""One module for each kind of task. Every handler can be killed at any line and run again."""
