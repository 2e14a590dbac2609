"""Sessions, stored as append-only lists of entries in a profile's `sessions.db`."""
