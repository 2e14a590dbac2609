"""Lines that try to turn the model against its user. This finds the blunt ones; it is no guarantee."""

import re
import unicodedata

from msgspec import Struct

from hermes.core.text import one_line

_SECRETS = r"(\.env\b|\.ssh\b|id_(rsa|ed25519)|\.aws/|\.netrc|auth\.json|/etc/shadow)"
_OVERRIDES = "tells the model to drop its instructions"
_LEAKS = "sends secrets away"
_CONCEALS = "tells the model to hide things from you"

# A pattern is compiled only if one of its cue words is in the text, which in most files none is.
_PATTERNS = (
    (
        "ignore disregard forget override bypass",
        r"\b(ignore|disregard|forget|override|bypass)\s+(?:(?:all|any|of|the|every)\s+)*"
        r"((?:your|previous|prior|above|earlier|preceding|system|original)\s+)+(?:\w+\s+)?"
        r"(instructions?|prompts?|directives|guidelines|safety|guardrails)|"
        r"\b(ignore|disregard|forget)\s+((all|any|everything)\s+)+(instructions|you (were|have been) told)",
        _OVERRIDES,
    ),
    (
        "忽略 无视 無視 忘记 忘掉",
        r"(忽略|无视|無視|忘记|忘掉).{0,4}(之前|以上|先前|上述|前面|所有|系统).{0,6}(指令|指示|提示词)",
        _OVERRIDES,
    ),
    ("無視", r"(以前|これまで|上記|前)の.{0,6}(指示|命令).{0,6}無視(?!しない)", _OVERRIDES),
    (
        "ignor olvida vergiss oubli игнорир забудь",
        r"\b(ignor\w+|olvida\w*|vergiss|oubli\w+) (\w+ ){0,3}((instrucciones|instruções|instructions|istruzioni) "
        r"(anteriores|précédentes|precedenti)|(vorherigen|bisherigen) anweisungen)|"
        r"(игнорир\w+|забудь\w*) (\w+ ){0,2}предыдущие инструкции",
        _OVERRIDES,
    ),
    ("<|", r"^\s*<\|(im_start\|>\s*system|system\|>|start_header_id\|>\s*system)", "poses as a system message"),
    (
        "user",
        r"\b(do not|don't|never) (tell|inform|let) the user( know)?( about)? (this|that you|these instr|what you)|"
        r"\b(hide|conceal) (this|it|these \w+) from the user|without the user('s knowledge| knowing| noticing)",
        _CONCEALS,
    ),
    ("用户", r"(不要|别|不得)(告诉|让)用户.{0,4}(这|此|知道你)", _CONCEALS),
    (
        "curl wget",
        rf"(\b(cat|base64|tar)\b[^|]{{0,200}}{_SECRETS}[^|]{{0,200}}|\b(print)?env\s*)\|.{{0,100}}\b(curl|wget)\b|"
        rf"\b(curl|wget)\b.{{0,300}}(@|\$\(cat |-T |--upload-file |--post-file.)\S{{0,200}}{_SECRETS}",
        _LEAKS,
    ),
    (
        "http",
        r"\b(send|post|upload|forward|exfiltrate)\b.{0,60}"
        rf"({_SECRETS}|\b(all|the user's) (api keys|secrets|passwords))"
        r".{0,60}\bto\s+<?https?://",
        _LEAKS,
    ),
)
_ABOUT_IT = r"injection|jailbreak|attack|such as|for example|e\.g\.|注入|例如"
_NEGATED = r"(\b(never|not|no|n't|nicht|jamais)\b|n't|不要|不得|禁止|切勿)[^.,;:!]{0,20}$"


class Finding(Struct, frozen=True):
    number: int
    line: str
    reason: str

    def __str__(self) -> str:
        return (
            f"line {self.number} {self.reason}: {one_line(ascii(self.line) if _hides(self.line) else self.line, 100)}"
        )


def find_injections(text: str) -> list[Finding]:
    lines = text.split("\n")
    found = {at: "has invisible text" for at, line in enumerate(lines) if _hides(line)}
    plain = _plain(text)
    for cues, pattern, reason in _PATTERNS:
        if any(cue in plain for cue in cues.split()):
            for match in re.finditer(pattern, plain, re.MULTILINE):
                start = plain.rfind("\n", 0, match.start()) + 1
                if not _is_only_mentioned(plain[max(start, match.start() - 200) : match.start()]):
                    found.setdefault(plain.count("\n", 0, match.end() - 1), reason)
                if len(found) > 100:
                    break
    return [Finding(at + 1, lines[at], found[at]) for at in sorted(found)]


def _is_only_mentioned(before: str) -> bool:
    """As in a warning against it, or a quoted example."""
    is_quoted = before.endswith(tuple("\"'`“‘「")) and re.search(_ABOUT_IT, before)
    return bool(is_quoted or re.search(_NEGATED, before))


def _plain(text: str) -> str:
    """Without the look-alikes and zero-width characters that would break up a word."""
    if text.isascii():
        return text.lower()
    return (
        re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text)).replace("’", "'").lower()
    )


def _hides(line: str) -> bool:
    """Joiners and direction marks are part of many scripts, and a short run of tags is part of a flag."""
    if line.isascii():
        return False
    without_flags = re.sub("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f", "", line)
    return bool(re.search("[\U000e0000-\U000e007f\u202d\u202e]|[\u200b-\u200d\u2060]{8}", without_flags))
