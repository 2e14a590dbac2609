"""The schema of `config.yaml`. Keys and defaults follow the original hermes-agent."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=365 * 24 * 3600)]


class Section(Struct, frozen=True):
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for, as in `model: some-name`."""
    synonyms: ClassVar[dict[str, str]] = {}


class ModelConfig(Section, frozen=True):
    shorthand = "default"
    synonyms: ClassVar[dict[str, str]] = {"model": "default", "name": "default"}

    default: str = ""
    """The model's name. For the embedded provider: a Hugging Face repository, a folder or a GGUF file."""
    provider: str = "auto"
    """A vendor's id, `custom` or `embedded`. `auto` goes by `base_url`, then by the keys that are set."""
    base_url: str = ""
    """The address of an OpenAI-compatible endpoint, usually ending in `/v1`."""
    api_key: str = ""
    """The endpoint's key. Best kept in `.env` and named here as `${NAME}`."""
    context_length: Count | None = None
    """The model's window, in tokens."""
    max_tokens: Count | None = None
    """The longest reply to ask for. By default the provider decides."""
    extra_body: dict[str, Any] = {}
    """Further fields for every request, such as `temperature`."""


class AgentConfig(Section, frozen=True):
    max_turns: Count = 90
    """How many model requests one turn may make."""
    api_max_retries: Annotated[int, Meta(ge=0)] = 3
    """How often a request is tried in all when its failure may pass."""
    disabled_toolsets: tuple[str, ...] = ()
    """Toolsets that are never offered."""


class TerminalConfig(Section, frozen=True):
    cwd: str = "."
    """The folder in which a session starts; `.` is where Hermes was started."""
    timeout: Seconds = 180
    """How long a command may run when the model names no timeout."""
    env_passthrough: tuple[str, ...] = ()
    """Variables that commands get besides the usual ones, from `.env` or the shell."""


class ToolOutputConfig(Section, frozen=True):
    max_bytes: Annotated[int, Meta(ge=1000)] = 50_000
    """The most that the model is shown of one result. The whole is saved to a file."""
    turn_bytes: Annotated[int, Meta(ge=1000)] = 200_000
    """Once a turn's results add up to this, each further one is kept short."""


class SecretsConfig(Section, frozen=True):
    inherit: bool = False
    """Let a named profile take keys from the shell's environment, as `default` does."""


class Config(Section, frozen=True):
    model: ModelConfig = ModelConfig()
    agent: AgentConfig = AgentConfig()
    terminal: TerminalConfig = TerminalConfig()
    tool_output: ToolOutputConfig = ToolOutputConfig()
    secrets: SecretsConfig = SecretsConfig()
    toolsets: tuple[str, ...] = ("hermes-cli",)
    """The toolsets to offer. `hermes-cli` stands for all the default ones."""
    timezone: str = ""
    """An IANA name such as `Europe/Berlin`. By default, the machine's."""
