"""A model that runs in this process, for a profile that has no other."""
