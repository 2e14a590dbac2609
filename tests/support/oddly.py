"""Valid input, spoilt."""

import copy


def with_odd_values(document, odd=(None, 1e300, ["\0"])):
    """JSON with each of its values changed in turn, in each way."""
    for key in document if isinstance(document, dict) else range(len(document)):
        inner = with_odd_values(document[key], odd) if isinstance(document[key], dict | list) else ()
        for value in (*odd, *inner):
            (changed := copy.copy(document))[key] = value
            yield changed


def with_odd_bytes(chance, data, pieces):
    """In a few places, some are left out or one of `pieces` is put in."""
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice((b"", *pieces)) + data[at + chance.choice((0, 0, 1, 9)) :]
    return data
