"""Paging, matching and patching text. Imported when a file tool first runs."""
