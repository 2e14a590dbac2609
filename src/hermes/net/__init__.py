"""The HTTP client that all profiles share."""
