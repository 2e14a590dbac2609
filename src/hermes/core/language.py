"""Hermes's own words in the user's language, and the user's answers in English."""

_ANSWERS = {
    "yes": ("是", "是的", "好", "好的", "同意", "允许", "可以", "确认", "是，仅此一次"),
    "no": ("否", "不", "不要", "不行", "不同意", "拒绝"),
    "once": ("仅此一次", "一次"),
    "for this session": ("本次会话",),
    "always": ("始终允许", "始终", "总是"),
}


class Verbatim(str):
    """Data among Hermes's own words, such as a command's answer that lists memories. It is never translated."""


def translated(text: str, language: str) -> str:
    """Hermes's own words in a language, where "" is English. Never pass what a model or a user wrote."""
    if not language or isinstance(text, Verbatim):
        return str(text)  # msgspec encodes no subclass.
    from hermes.locale.catalogue import catalogue

    return catalogue(language).translate(text)


def plain_answer(answer: str) -> str:
    """An answer to a yes-or-no question or an approval, in lower case and in English, whichever language asked."""
    word = answer.strip().strip(".!。！").casefold()
    return next((english for english, others in _ANSWERS.items() if word in others), word)
