import argparse

from hermes.core.layout import padded, wrapped
from hermes.tui.output import translate


class TranslatingFormatter(argparse.HelpFormatter):
    """It also wraps by cells, where argparse counts characters."""

    def format_help(self) -> str:
        # Only now, so that the lines under it are indented by the width of `usage: `, which its translation keeps.
        return super().format_help().replace("usage:", padded(translate("usage:"), len("usage:")), 1)

    def start_section(self, heading: str | None) -> None:
        super().start_section(heading and translate(heading))

    def _get_help_string(self, action: argparse.Action) -> str:
        return translate(action.help or "")

    def _split_lines(self, text: str, width: int) -> list[str]:
        return wrapped(text, width)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return "\n".join(indent + line for line in wrapped(translate(text), width - len(indent)))
