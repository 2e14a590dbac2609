"""Recognising risky commands. This catches mistakes; it is isolation that holds against intent."""
