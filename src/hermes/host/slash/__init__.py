"""The slash commands of every front end. Each `@slash` function in a module here is found by itself."""
