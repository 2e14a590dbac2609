"""Searching files, in a process that can be killed. Imported when `search_files` first runs."""
