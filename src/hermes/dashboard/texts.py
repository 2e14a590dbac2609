"""The page in the language of the profile that began it, and each profile's messages in that profile's."""

from collections.abc import Callable
from typing import Any

from hermes.core.events import Question
from hermes.core.language import translated
from hermes.core.profile import Account
from hermes.profiles.summary import language_of

ASKING_HEADER = "Hermes-Translate"
"""The page sends it. Other clients get the API's own English."""
_MESSAGES = ("error", "problem", "problems", "warning", "why_paused", "last_error", "delivery_error")
_OWN_ITEMS = ("notice", "error", "output")


def page_texts(account: Account, name: str) -> tuple[str, dict[str, str]]:
    """The page's language, and what its `t()` shows in place of each English text. One that is missing stays."""
    if not (language := language_of(account, name)):
        return "en", {}
    from hermes.locale.catalogue import catalogue

    return language.replace("_", "-"), catalogue(language).page


def with_messages_in(language: str, data: Any) -> Any:
    """An answer of the API, with only Hermes's own words translated."""
    return _reworded(data, lambda text: translated(text, language), False) if language else data


def _reworded(data: Any, translate: Callable[[str], str], is_message: bool) -> Any:
    match data:
        case str() if is_message:
            return translate(data)
        case list() | tuple():
            return [_reworded(each, translate, is_message) for each in data]
        case dict():
            own = (*_MESSAGES, "text") if data.get("kind") in _OWN_ITEMS else _MESSAGES
            return {key: _reworded(value, translate, key in own) for key, value in data.items()}
        case Question():  # The page knows the choices by their English.
            return Question(data.worded(translate).text, data.choices, data.is_approval)
    return data
