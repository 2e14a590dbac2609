"""One module for each subcommand, imported only when that command runs."""
