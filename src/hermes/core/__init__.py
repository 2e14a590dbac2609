"""The types and protocols that every layer shares. No I/O."""
