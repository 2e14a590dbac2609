"""Hermes: a self-hosted AI agent. The names exported here are public; all else is internal."""

__version__ = "0.1.0"
