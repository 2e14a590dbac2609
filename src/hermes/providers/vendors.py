"""Vendors are rows of data. Their ids and variables are the original's."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Wire = Literal["chat_completions", "responses", "messages"]


class Vendor(Struct, frozen=True):
    id: str
    title: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    example: str = ""
    """A model to suggest. Its first word tells the vendor's own models from those of others."""
    aliases: tuple[str, ...] = ()
    needs_key: bool = True
    wire: Wire = "chat_completions"
    price_list: str = ""
    """Its name in `prices.jsonl`."""
    session_field: str = ""
    """The request field by which it keeps a conversation near its cache."""
    notice: str = ""
    # How it bends Chat Completions:
    max_tokens_field: str = "max_tokens"
    effort: Literal["plain", "object", "switch", "switch_and_depth", "flag", "template"] = "plain"
    marks_cache: tuple[str, ...] = ()
    """The beginnings of the names of the models that are cached only where a request says so."""
    demands_reasoning: bool = False
    """Every earlier reply must have `reasoning_content`."""

    @property
    def is_local(self) -> bool:
        return self.base_url.startswith("http://localhost")


def _variables(prefix: str) -> tuple[tuple[str, ...], str]:
    return (f"{prefix}_API_KEY",), f"{prefix}_BASE_URL"


CUSTOM = Vendor("custom", "Any other endpoint", "", *_variables("OPENAI"), needs_key=False)

_MINIMAX = Vendor(
    "minimax",
    "MiniMax",
    "https://api.minimax.io/anthropic",
    *_variables("MINIMAX"),
    "MiniMax-M3",
    wire="messages",
    price_list="minimax",
    max_tokens_field="max_completion_tokens",
)
_QWEN = Vendor(
    "alibaba",
    "Qwen (DashScope)",
    "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    *_variables("DASHSCOPE"),
    "qwen3.7-plus",
    aliases=("qwen", "dashscope"),
    effort="flag",
)
_KIMI = Vendor(
    "kimi-coding",
    "Kimi (Moonshot)",
    "https://api.moonshot.ai/v1",
    *_variables("KIMI"),
    "kimi-k3",
    aliases=("kimi", "moonshot"),
    price_list="moonshotai",
    effort="switch",
    demands_reasoning=True,
)


def _in_china(vendor: Vendor, base_url: str, prefix: str, price_list: str = "") -> Vendor:
    key_variables, url_variable = _variables(prefix)
    return replace(
        vendor,
        id=f"{vendor.id}-cn",
        title=f"{vendor.title}, China",
        base_url=base_url,
        key_variables=key_variables,
        url_variable=url_variable,
        aliases=tuple(f"{alias}-cn" for alias in vendor.aliases),
        price_list=price_list,
    )


QWEN_PORTAL = Vendor(
    "qwen-oauth",
    "Qwen Portal",
    "https://portal.qwen.ai/v1",
    ("QWEN_PORTAL_TOKEN",),
    "HERMES_QWEN_BASE_URL",
    "coder-model",
    aliases=("qwen-portal",),
    notice="Qwen Portal's sign-in was discontinued on 2026-04-15: bring a token of your own, or use `alibaba`.",
    effort="flag",
    marks_cache=("",),
)

VENDORS = (
    Vendor(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        *_variables("OPENROUTER"),
        "anthropic/claude-sonnet-5",
        session_field="session_id",
        max_tokens_field="max_completion_tokens",
        effort="object",
        marks_cache=("anthropic/", "qwen/"),
    ),
    Vendor(
        "openai-api",
        "OpenAI",
        "https://api.openai.com/v1",
        *_variables("OPENAI"),
        "gpt-6.2-sol",
        aliases=("openai",),
        wire="responses",
        price_list="openai",
        session_field="prompt_cache_key",
        max_tokens_field="max_completion_tokens",
    ),
    Vendor(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN"),
        "ANTHROPIC_BASE_URL",
        "claude-sonnet-5-5",
        aliases=("claude",),
        wire="messages",
        price_list="anthropic",
    ),
    Vendor(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com/v1",
        *_variables("DEEPSEEK"),
        "deepseek-v4-pro",
        price_list="deepseek",
        effort="switch_and_depth",
        demands_reasoning=True,
    ),
    Vendor(
        "nous",
        "Nous Portal",
        "https://inference-api.nousresearch.com/v1",
        *_variables("NOUS"),
        "deepseek/deepseek-v4-pro",
        effort="object",
        marks_cache=("anthropic/",),
    ),
    Vendor(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GEMINI_BASE_URL",
        "gemini-3.8-flash",
        aliases=("google",),
        price_list="google",
    ),
    _MINIMAX,
    _in_china(_MINIMAX, "https://api.minimaxi.com/anthropic", "MINIMAX_CN", "minimax"),
    _QWEN,
    _in_china(_QWEN, "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_CN"),
    QWEN_PORTAL,
    _KIMI,
    _in_china(_KIMI, "https://api.moonshot.cn/v1", "KIMI_CN"),
    Vendor(
        "zai",
        "GLM (Z.ai)",
        "https://api.z.ai/api/paas/v4",
        ("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"),
        "GLM_BASE_URL",
        "glm-5.3",
        aliases=("glm", "z.ai", "zhipu"),
        price_list="zai",
        effort="switch_and_depth",
    ),
    Vendor(
        "xai",
        "xAI",
        "https://api.x.ai/v1",
        *_variables("XAI"),
        "grok-4.7",
        aliases=("grok", "x-ai"),
        wire="responses",
        price_list="x-ai",
        session_field="prompt_cache_key",
    ),
    Vendor("ollama", "Ollama", "http://localhost:11434/v1", needs_key=False),
    Vendor("ollama-cloud", "Ollama Cloud", "https://ollama.com/v1", *_variables("OLLAMA")),
    Vendor("vllm", "vLLM", "http://localhost:8000/v1", needs_key=False, effort="template"),
    Vendor(
        "llamacpp",
        "llama.cpp",
        "http://localhost:8080/v1",
        aliases=("llama.cpp", "llama-cpp"),
        needs_key=False,
        effort="template",
    ),
    Vendor("lmstudio", "LM Studio", "http://localhost:1234/v1", *_variables("LM"), needs_key=False),
    CUSTOM,
)


def find_vendor(name: str) -> Vendor | None:
    return next((vendor for vendor in VENDORS if name.lower() in (vendor.id, *vendor.aliases)), None)
