"""Files, locks, logs and SQLite, handled so that a crash or a second writer loses nothing."""
