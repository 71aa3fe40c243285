"""The handlers of the queue's tasks. Any of them can be killed at any line and run again."""
