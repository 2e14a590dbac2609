"""Starting the agent's processes, confining them and its file tools, and making sure that they end."""
