"""Starting the agent's processes, and making sure that they end."""
