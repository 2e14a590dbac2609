"""The one writer of `config.yaml` and `.env`."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hermes.core import limits
from hermes.core.config import Config
from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.profiles.account import profile_lock, root_lock
from hermes.profiles.config_file import field_name, is_section
from hermes.profiles.config_keys import child_type
from hermes.profiles.env_file import assignments
from hermes.profiles.load import read_profile
from hermes.profiles.yaml_edit import set_value
from hermes.profiles.yaml_tree import YamlError, parse_yaml, untyped
from hermes.storage.files import read_text
from hermes.storage.text_files import rewrite_text


def is_variable(key: str) -> bool:
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]*", key))


def change_settings(account: Account, name: str, changes: Mapping[str, Any]) -> bool:
    """Set dotted config keys to plain data, and UPPER_CASE variables to text. None removes one.

    Nothing is written unless both files can be read and every change can be made. Returns whether any was needed.
    """
    home = account.profile_home(name)
    with profile_lock(account, name):
        config, env = before = read_text(home / "config.yaml"), read_text(home / ".env")
        try:
            parse_yaml(config)
            for key, value in changes.items():
                if is_variable(key):
                    env = _with_variable(env, account.show(home / ".env"), key, value)
                    config = with_value(config, [key], None) if key.lower() not in Config.__struct_fields__ else config
                else:
                    config = with_value(config, key.split("."), value, Config)
        except YamlError as error:
            raise HermesError(f"{account.show(home / 'config.yaml')}, {error} Nothing was changed.") from None
        for file, text in (("config.yaml", config), (".env", env)):
            if len(text.encode()) > limits.SETTINGS_FILE_BYTES:
                limit = limits.size_label(limits.SETTINGS_FILE_BYTES)
                raise HermesError(f"That would take {file} over the limit of {limit}. Nothing was changed.")
        # The key goes first, so that a crash in between never leaves a reference to nothing.
        rewrite_text(home / ".env", env)
        rewrite_text(home / "config.yaml", config)
    return (config, env) != before


def extend_setting(account: Account, name: str, key: str, items: Sequence[str]) -> None:
    """Add to a top-level list, keeping what another process may have added since the profile was loaded."""
    with root_lock(account, f"lists-{name}"):
        present = getattr(read_profile(account, name, runs_commands=False).profile.config, key)
        change_settings(account, name, {key: list(dict.fromkeys([*present, *items]))})


def with_value(text: str, path: list[str], value: Any, schema: Any = Any) -> str:
    document = parse_yaml(text)
    before = {} if document.value is None else untyped(document)
    if not isinstance(before, dict):
        raise YamlError(document.line, "the file must hold `key: value` lines.")
    path, value = _as_written(before, path, _plain(value), schema)
    expected = _with(copy.deepcopy(before), path, value)
    if expected == before:
        return text
    edited = set_value(text, path, value)
    try:
        is_right = _without_empty(untyped(parse_yaml(edited))) == _without_empty(expected)
    except YamlError:
        is_right = False
    if not is_right:
        raise HermesError(
            f"{'.'.join(path)} is shared through a YAML anchor, or written in a way that cannot be changed alone. "
            "Nothing was changed. Use `hermes config edit`."
        )
    return edited


def _as_written(data: Any, path: list[str], value: Any, kind: Any) -> tuple[list[str], Any]:
    """The path in the file's own spelling. Where a bare value stands for a section, it becomes one."""
    written: list[str] = []
    for depth, name in enumerate(path):
        if is_section(kind) and kind.shorthand and isinstance(data, str):
            if name == kind.shorthand:
                return written, value
            return written, data if value is None else _with({kind.shorthand: data}, path[depth:], value)
        keys = data if isinstance(data, dict) else {}
        if is_section(kind) and (field := field_name(kind, name)):
            name = next((key for key in keys if field_name(kind, key) == field), field)
        written.append(name)
        data, kind = keys.get(name), child_type(kind, name)
    return written, value


def _with(data: dict[str, Any], path: list[str], value: Any) -> dict[str, Any]:
    name, *rest = path
    if not rest and value is None:
        data.pop(name, None)
    elif not rest:
        data[name] = value
    elif isinstance(data.get(name), dict):
        _with(data[name], rest, value)
    elif value is not None:
        data[name] = _with({}, rest, value)
    return data


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _without_empty(data: Any) -> Any:
    """A section whose last key is removed reads as null."""
    return ({key: _without_empty(each) for key, each in data.items()} or None) if isinstance(data, dict) else data


def _with_variable(text: str, shown_as: str, name: str, value: str | None) -> str:
    found = [each for each in assignments(text, shown_as) if each.name.upper() == name]
    if value is not None and not found:
        return text + "\n" * (bool(text) and not text.endswith("\n")) + f"{name}={_quoted(str(value))}\n"
    for each in reversed(found):
        start, end = each.span
        new = ""
        if value is not None and each is found[-1]:  # Its `export` and its comment stay.
            head, _, old = text[start:end].partition("=")
            comment = re.fullmatch(r"""(?s)(?:\s*'(?:\\.|[^'\\])*'|\s*"(?:\\.|[^"\\])*"|.*?)([ \t]+#[^\n]*)?\s*""", old)
            new = f"{head}={_quoted(str(value))}{(comment and comment[1]) or ''}\n"
        text = text[:start] + new + text[end:]
    return text


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w./:@+,=%-]*", value):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
