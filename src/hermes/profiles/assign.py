"""From `KEY VALUE` as a person types them to the changes that they mean."""

import re
from typing import Any

import msgspec

from hermes.core.clock import time_zone
from hermes.core.config import Config
from hermes.core.errors import HermesError
from hermes.core.masking import names_a_secret
from hermes.core.text import unset_variable
from hermes.profiles.config_file import ConfigReader, is_scalar, is_section
from hermes.profiles.config_keys import Verdict, judge_key
from hermes.profiles.settings import is_variable
from hermes.profiles.yaml_tree import Node, YamlError, parse_yaml, untyped


def variable_named(key: str) -> str | None:
    """The `.env` name that a key stands for, if it is not a config key."""
    is_one_word = re.fullmatch(r"\w+", key, re.ASCII) and key.lower() not in Config.__struct_fields__
    return key.upper() if is_one_word and (is_variable(key) or names_a_secret(key)) else None


def checked_key(key: str, *, force: bool) -> Verdict:
    if "[" in key or (re.search(r"\.\d+(\.|$)", key) and judge_key(key).kind != "ours"):
        whole = re.split(r"\[|\.\d", key)[0]
        raise HermesError(f"A list's items cannot be set one by one. Set all of {whole}, or use `hermes config edit`.")
    if not all(part and part == part.strip() and part.isprintable() for part in key.split(".")):
        raise HermesError(f"'{key}' is not a key. Write it like agent.max_turns.")
    verdict = judge_key(key)
    if verdict.kind == "misspelt" and not force:
        raise HermesError(f"There is no setting '{key}'. Did you mean '{verdict.path}'? --force writes it anyway.")
    if verdict.kind == "unknown" and not force:
        raise HermesError(f"There is no setting '{key}'. See `hermes config show`; --force writes it anyway.")
    return Verdict("unknown", key) if verdict.kind == "misspelt" else verdict


def changes_for(verdict: Verdict, text: str) -> dict[str, Any]:
    try:
        value = _typed(verdict, text)
    except YamlError as error:
        raise HermesError(f"Nothing was changed: {error.problem}") from None
    path = verdict.path
    if path == "timezone":
        time_zone(value)
    if is_section(verdict.type) and isinstance(value, str):  # `model NAME` leaves the provider as it is.
        path = f"{path}.{verdict.type.shorthand}"
    variables: dict[str, Any] = {}
    return {path: _without_secrets(value, path, variables)} | variables


def variable_for(path: str) -> str:
    """Where in `.env` the secret of a config key is kept."""
    return re.sub(r"[^A-Z0-9]+", "_", path.upper())


def _typed(verdict: Verdict, text: str) -> Any:
    if text.strip() in ("null", "~"):
        return None
    if is_scalar(verdict.type) and re.search(r"\$\{\w+", text):
        return text
    is_text = is_scalar(verdict.type) or (verdict.type is Any and not text.lstrip().startswith(("[", "{")))
    node = Node(text, 1, quoted=names_a_secret(verdict.path)) if is_text else parse_yaml(text)
    if node.value is None:
        return None
    reader = ConfigReader({})
    value = reader.convert(node, verdict.type, verdict.path)
    for key in reader.unknown:
        if (inner := judge_key(key.path, through_lists=True)).kind == "misspelt":
            raise HermesError(f"There is no setting '{key.path}'. Did you mean '{inner.path}'?")
    # A section is stored as it was typed: converted, it would gain every default.
    parts = value if isinstance(value, tuple) else (value,)
    if any(isinstance(part, msgspec.Struct | dict) for part in parts):
        return untyped(node)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _without_secrets(value: Any, path: str, variables: dict[str, Any]) -> Any:
    """`value`, with each secret in it moved to `variables` and referred to by name."""
    if isinstance(value, dict):
        return {key: _without_secrets(each, f"{path}.{key}", variables) for key, each in value.items()}
    is_secret = names_a_secret(path) and not path.startswith("secrets.commands.")
    if isinstance(value, list | tuple):
        # An item with a name keeps its variable when the list is reordered.
        labels = (each.get("name", at) if isinstance(each, dict) else at for at, each in enumerate(value, 1))
        return [_without_secrets(each, f"{path}_{label}", variables) for each, label in zip(value, labels, strict=True)]
    if not is_secret or isinstance(value, bool) or value in (None, ""):
        return value
    if name := unset_variable(str(value)):
        return value if "${" in value else f"${{{name}}}"
    variables[variable_for(path)] = str(value)
    return f"${{{variable_for(path)}}}"
