"""Events and history in SQLite."""
