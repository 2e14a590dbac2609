"""Profiles in and out of archives: backups, which hold everything, and exports, which hold no key."""
