"""What a person types, as a query that the index cannot misread."""

import itertools
import re

from msgspec import Struct

from hermes.core.text import well_formed
from hermes.journal.search.index import UNSPACED, spaced

_MOST_TERMS = 32
_LONGEST_QUERY = 2000
_SNIPPET = 500


class Term(Struct, frozen=True):
    text: str
    is_prefix: bool = False

    @property
    def phrase(self) -> str:
        """For the index, which knows only letters and digits. Empty if the term has none."""
        words = spaced(self.text).replace('"', " ").replace("\0", " ")
        return f'"{words}"' + "*" * self.is_prefix if re.search(r"[^\W_]", words) else ""

    def is_in(self, text: str) -> bool:
        """The index finds `c` for `c++`, and 配 置 for 配置, so such a term is checked against the text itself."""
        is_literal = re.search(rf"[^\w\s]|[_{UNSPACED}]", self.text)
        return not is_literal or " ".join(self.text.casefold().split()) in " ".join(text.casefold().split())


def parse_query(query: str) -> list[list[Term]]:
    """Alternatives, each a list of terms that must all be there. Quotes make a phrase, and `OR` an alternative."""
    alternatives: list[list[Term]] = [[]]
    for quoted, word in re.findall(r'"([^"]+)"|(\S+)', well_formed(query[:_LONGEST_QUERY]))[:_MOST_TERMS]:
        if word == "OR":
            alternatives.append([])
        elif quoted.strip() or (word and word != "AND" and (word != '"' or query.strip() == word)):
            bare = re.sub(r"(?<=\w)[?,.!;:*。，？！]+$", "", word)  # A sentence's punctuation is no part of its words.
            alternatives[-1].append(Term(quoted or bare, is_prefix=bare != word and word.endswith("*")))
    return [terms for terms in alternatives if terms]


def loosened(alternatives: list[list[Term]]) -> list[list[Term]]:
    """Any one of the words. A run of Chinese or Japanese is tried two characters at a time."""
    words = re.findall(
        f"[{UNSPACED}]+|[^\\W_{UNSPACED}]+", " ".join(term.text for terms in alternatives for term in terms)
    )
    pieces = [
        word[at : at + 2] if spaced(word) != word else word for word in words for at in range(max(len(word) - 1, 1))
    ]
    return [[Term(piece)] for piece in dict.fromkeys(pieces)][:_MOST_TERMS]


def snippet(text: str, alternatives: list[list[Term]]) -> str:
    """The stretch of `text` in which most of the terms stand."""
    if len(text) <= _SNIPPET:
        return text
    places = [
        found for term in {term.text for terms in alternatives for term in terms} if (found := _places(text, term))
    ]

    def nearness(centre: int) -> float:
        distances = (min(abs(place - centre) for place in found) for found in places)
        return sum(1 / (1 + distance / 100) for distance in distances if distance < _SNIPPET // 2)

    centre = max(min(places, key=len, default=[0])[:50], key=nearness)  # Around the rarest term.
    start = max(0, min(centre - _SNIPPET // 2, len(text) - _SNIPPET))
    return "…" * (start > 0) + text[start : start + _SNIPPET] + "…" * (start + _SNIPPET < len(text))


def _places(text: str, term: str) -> list[int]:
    # The whole word, else part of one, else its stem: the index finds `deploys` for `deploying`.
    for pattern in (rf"(?<!\w){re.escape(term)}(?!\w)", re.escape(term), re.escape(term[: max(4, len(term) - 3)])):
        if places := [match.start() for match in itertools.islice(re.finditer(pattern, text, re.IGNORECASE), 2000)]:
            return places
    return []
