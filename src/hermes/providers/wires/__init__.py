"""The three wire formats, and what they share. A format is imported only when a model uses it."""
