"""How deep JSON from outside may be. Much that reads it later does so by recursion."""

from hermes.core import limits


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [inner for group in groups for inner in group]
    return any(isinstance(each, dict | list) for each in level)
