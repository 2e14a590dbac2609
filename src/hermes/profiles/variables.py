import re
from collections.abc import Mapping

_REFERENCE = r"\$\{(\w+)(?::-([^}]*))?\}"


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in `${NAME}` and `${NAME:-fallback}`. One that is not set stays, to be reported where it is used."""
    if "${" not in text:
        return text

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1]) or (match[0] if match[2] is None else match[2])

    return re.sub(_REFERENCE, value, text)
