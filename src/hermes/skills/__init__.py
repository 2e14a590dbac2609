"""Skills: folders of know-how that the agent reads when it needs them."""
