"""Models: wire formats, vendors, retries and the embedded default."""
