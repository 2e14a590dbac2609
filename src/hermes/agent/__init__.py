"""The loop, and what it is made of: the prompt, the view of the journal, and tool dispatch."""
