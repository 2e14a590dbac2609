"""The built-in tools. Every `@tool` function in a module of this package is found by itself."""
