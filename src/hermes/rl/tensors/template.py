"""A model's tokenizer and chat template, as Hugging Face keeps them, for what the server does not say."""

import json
import os
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.library.trajectories import written_calls
from hermes.net.hub import download_files
from hermes.storage.files import read_text

_FILES = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]


class ChatTokenizer:
    def __init__(self, name: str, template: Path | None, hub_token: str | None) -> None:
        try:
            from jinja2 import TemplateSyntaxError
            from jinja2.sandbox import ImmutableSandboxedEnvironment
            from tokenizers import Tokenizer
        except ImportError:
            command = f"{sys.executable} -m pip install jinja2 'tokenizers<1'"
            raise HermesError(f"A tokenizer needs two more packages. Install them with: {command}") from None
        folder = _folder_of(name, hub_token)
        config = json.loads(read_text(folder / "tokenizer_config.json", 64 * limits.MB) or "{}")
        text = read_text(template or folder / "chat_template.jinja") or (
            None if template else config.get("chat_template")
        )
        if isinstance(text, list):
            named = {each["name"]: each["template"] for each in text}
            text = named.get("tool_use") or named.get("default")
        if not text:
            raise HermesError(f"{template or name} has no chat template. Name the server's with --chat-template.")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._special = {
            key: each["content"] if isinstance(each, dict) else each
            for key, each in config.items()
            if key.endswith("_token")
        }
        self._markers = {number for number, each in self._tokenizer.get_added_tokens_decoder().items() if each.special}
        self._knows_calls = "tool_calls" in text
        self._thinks_in_text = "<think>" in text and "reasoning_content" not in text
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = lambda value, ensure_ascii=False, **more: json.dumps(
            value, ensure_ascii=ensure_ascii, **more
        )
        jinja.globals |= {"raise_exception": _raise, "strftime_now": lambda form: datetime.now().strftime(form)}
        try:
            self._template = jinja.from_string(re.sub(r"(\{%[-+]?\s*)(end)?generation\b", _as_condition, text))
        except TemplateSyntaxError as error:
            raise HermesError(f"The chat template of {template or name} is no Jinja: {error}. Mend it.") from None

    def prompt(self, messages: Sequence[Json], tools: Sequence[Json]) -> list[int]:
        return self._encode(self._render(messages, tools, opens_reply=True))

    def reply(self, messages: Sequence[Json], tools: Sequence[Json]) -> list[int]:
        """The last message as the model would have written it, up to and with the token that ends its turn."""
        before, whole = (
            self._render(messages[:-1], tools, opens_reply=True),
            self._render(messages, tools, opens_reply=False),
        )
        if not whole.startswith(before):  # Some templates drop the reasoning of all but the last reply.
            opening = before.removeprefix(self._render(messages[:-1], tools, opens_reply=False)).split("\n")[0]
            if not opening or opening not in whole:
                raise HermesError(
                    "The chat template does not show where a reply begins. Name another with --chat-template."
                )
            before = whole[: whole.rindex(opening) + len(opening)]
            before += "\n" * whole.startswith("\n", len(before))
        ids = self._encode(whole[len(before) :])
        return ids[: max((at + 1 for at, each in enumerate(ids) if each in self._markers), default=len(ids))]

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _render(self, messages: Sequence[Json], tools: Sequence[Json], *, opens_reply: bool) -> str:
        given = {
            "messages": [*map(self._fitted, messages)],
            "tools": tools or None,
            "add_generation_prompt": opens_reply,
        }
        try:
            return self._template.render(**self._special | given)
        except Exception as error:
            raise HermesError(f"The chat template fails on this conversation: {one_line(str(error), 300)}") from error

    def _fitted(self, message: Json) -> Json:
        """Templates take arguments as objects. One that knows no calls would drop them, so they go into the text."""
        if self._thinks_in_text and (reasoning := message.get("reasoning_content")):
            message = message | {"content": f"<think>\n{reasoning.strip()}\n</think>\n{message['content']}"}
        if "tool_calls" not in message:
            return message
        if not self._knows_calls:
            return {
                "role": "assistant",
                "content": "\n".join(filter(None, (message["content"], *written_calls(message)))),
            }
        functions = [
            each["function"] | {"arguments": json.loads(each["function"]["arguments"])}
            for each in message["tool_calls"]
        ]
        return message | {
            "tool_calls": [
                call | {"function": each} for call, each in zip(message["tool_calls"], functions, strict=True)
            ]
        }


def _folder_of(name: str, hub_token: str | None) -> Path:
    folder = Path(os.path.expanduser(name))
    if not folder.exists():
        try:
            folder = download_files(name, _FILES, hub_token or False)
        except Exception as error:
            raise HermesError(
                f"'{name}' is no folder, and Hugging Face does not give it: {one_line(str(error), 200)}"
            ) from error
    folder = folder if folder.is_dir() else folder.parent
    if not (folder / "tokenizer.json").exists():
        raise HermesError(f"{name} has no tokenizer.json. Name the model's own repository or folder.")
    return folder


def _as_condition(found: re.Match[str]) -> str:
    return found[1] + ("endif" if found[2] else "if true")


def _raise(message: Any) -> NoReturn:
    raise ValueError(message)
