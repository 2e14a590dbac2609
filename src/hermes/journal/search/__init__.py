"""Search over the journal. Its tables are derived: they catch up when needed, and can always be rebuilt."""
