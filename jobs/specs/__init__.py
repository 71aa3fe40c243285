"""The formats that state criteria, and which of their stories a change is held to."""
