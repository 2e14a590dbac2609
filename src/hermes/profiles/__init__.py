"""Choosing and loading a profile. The only reader of the process's environment."""
