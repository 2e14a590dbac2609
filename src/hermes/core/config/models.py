"""Which models answer, and what they may cost."""

from typing import Any, ClassVar

from hermes.core.config.section import Count, Section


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


class ModelSettings(Section, frozen=True):
    model: ModelConfig = ModelConfig()
