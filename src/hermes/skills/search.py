import math
import re

from hermes.skills.library import Skill

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_MOST_WORDS = 50


def search_skills(skills: list[Skill], query: str) -> list[Skill]:
    """Those with any of the words, best first. A rare word counts for more, and so does one in the name."""
    texts = [f"{each.name} {each.category} {each.description} {' '.join(each.tags)}".casefold() for each in skills]
    scores = [0.0] * len(skills)
    for word in _words(query.casefold())[:_MOST_WORDS]:
        found = [at for at, text in enumerate(texts) if word in text]
        for at in found:
            scores[at] += math.log(1 + len(skills) / len(found)) * (2 if word in skills[at].name else 1)
    return [skills[at] for at in sorted(range(len(skills)), key=lambda at: -scores[at]) if scores[at]]


def _words(query: str) -> list[str]:
    """Without their English endings. Chinese and Japanese have no spaces, so there each pair of signs is a word."""
    spaced = re.findall(rf"[^\W_{_IDEOGRAPHS}]+", query)
    runs = re.findall(f"[{_IDEOGRAPHS}]+", query)
    pairs = [run[at : at + 2] for run in runs for at in range(max(1, len(run) - 1))]
    return list(dict.fromkeys([*(re.sub(r"(?<=\w{4})(ing|ed|es|s)$", "", word) for word in spaced), *pairs]))
