"""The office's commands, one module each."""
