"""Vendors are rows of data. Their ids and variables are the original's."""

from msgspec import Struct


class Vendor(Struct, frozen=True):
    id: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    needs_key: bool = True
    aliases: tuple[str, ...] = ()


CUSTOM = Vendor("custom", "", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", needs_key=False)

VENDORS = (
    Vendor("openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), "OPENROUTER_BASE_URL"),
    Vendor("openai-api", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", aliases=("openai",)),
    Vendor("anthropic", "https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"),
    Vendor("deepseek", "https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",), "DEEPSEEK_BASE_URL"),
    Vendor("nous", "https://inference-api.nousresearch.com/v1", ("NOUS_API_KEY",), "NOUS_BASE_URL"),
    Vendor("ollama", "http://localhost:11434/v1", needs_key=False),
    Vendor("vllm", "http://localhost:8000/v1", needs_key=False),
    Vendor("llamacpp", "http://localhost:8080/v1", needs_key=False, aliases=("llama.cpp", "llama-cpp")),
    Vendor("lmstudio", "http://localhost:1234/v1", ("LM_API_KEY",), "LM_BASE_URL", needs_key=False),
    CUSTOM,
)


def find_vendor(name: str) -> Vendor | None:
    return next((vendor for vendor in VENDORS if name.lower() in (vendor.id, *vendor.aliases)), None)
