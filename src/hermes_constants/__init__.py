"""The name under which scripts and plugins written for the original import these functions."""

from hermes import display_hermes_home, get_default_hermes_root, get_hermes_home, get_subprocess_home

__all__ = ["display_hermes_home", "get_default_hermes_root", "get_hermes_home", "get_subprocess_home"]
