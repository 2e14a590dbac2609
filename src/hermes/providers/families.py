"""What a model's name says about it, whoever serves it."""

import re

Version = tuple[int, int]


def gpt_version(model: str) -> Version:
    return _version(r"gpt-(\d+)(?:\.(\d+))?", model) if "gpt-" in model.lower() else (0, 0)


def claude_version(model: str) -> Version:
    # A date may follow the major number at once, as in claude-opus-4-20250514.
    pattern = r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d\d?)(?!\d))?"
    return _version(pattern, model) if "claude-" in model.lower() else (0, 0)


def kimi_version(model: str) -> Version:
    return _version(r"kimi-k(\d+)(?:\.(\d+))?", model)


def wants_developer_role(model: str) -> bool:
    major = gpt_version(model)[0]
    return 5 <= major < 35 or "codex" in model.lower()  # Azure calls GPT-3.5 gpt-35.


def refuses_max_tokens(model: str) -> bool:
    """OpenAI's reasoning models take only `max_completion_tokens`."""
    return wants_developer_role(model) or model.rpartition("/")[2].lower().startswith(("o1", "o3", "o4"))


def _version(pattern: str, model: str) -> Version:
    match = re.search(pattern, model.lower())
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)
