"""What `session_search` tells the model. Imported when it first runs."""
