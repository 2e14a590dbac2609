"""The `TERMINAL_*` variables, in which users of the original keep some of the `terminal` settings."""

from collections.abc import Mapping

from msgspec.structs import replace

from hermes.core.config import Config
from hermes.core.config.terminal import TerminalConfig
from hermes.core.errors import HermesError
from hermes.profiles.config_file import ConfigReader, field_name, field_type
from hermes.profiles.yaml_tree import Node, YamlError


def with_terminal_variables(config: Config, document: Node, variables: Mapping[str, str]) -> Config:
    """`config`, with a variable's value for each `terminal` key that `document` leaves unset."""
    reader, written = ConfigReader(variables), _written_keys(document)
    values = {}
    for key in TerminalConfig.__struct_fields__:
        name = "TERMINAL_ENV" if key == "backend" else f"TERMINAL_{key.upper()}"
        if name in variables and key not in written:
            try:
                values[key] = reader.convert(Node(variables[name], 0), field_type(TerminalConfig, key), name)
            except YamlError as error:
                raise HermesError(f"{str(error).partition(': ')[2]} Change it in .env or in the shell.") from None
    return replace(config, terminal=replace(config.terminal, **values)) if values else config


def _written_keys(document: Node) -> set[str | None]:
    sections = document.value if isinstance(document.value, dict) else {}
    return {
        field_name(TerminalConfig, key)
        for name, section in sections.items()
        if field_name(Config, name) == "terminal" and isinstance(section.value, dict)
        for key, node in section.value.items()
        if node.value not in (None, "")
    }
