"""The commands. Click names each after its function, `<name>_command`."""
