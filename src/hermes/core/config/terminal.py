"""Where commands run."""

from typing import Literal

from hermes.core.config.section import Seconds, Section


class TerminalConfig(Section, frozen=True):
    backend: Literal["local", "static"] = "local"
    """Where commands run and files live."""
    home_mode: Literal["auto", "profile", "real"] = "auto"
    """Whose HOME commands get. With `auto`, a named profile has its own and `default` has yours."""
    cwd: str = "."
    """The folder in which a session starts; `.` is where Hermes was started."""
    timeout: Seconds = 180
    """How long a command may run when the model names no timeout."""
    env_passthrough: tuple[str, ...] = ()
    """Variables that commands get besides the usual ones, from `.env` or the shell."""
