"""The models that Hermes picks from by itself, best first. All are under the Apache 2.0 licence."""

import os
from pathlib import Path

from msgspec import Struct

GB = 10**9


class Candidate(Struct, frozen=True):
    repository: str
    gguf: str = ""
    """The one file to fetch. Without it, the repository's safetensors."""
    download: int = 0
    memory: int = 0
    """What the machine should have in all, so that the model does not crowd out the user's own work."""
    uses_tools: bool | None = None
    """None leaves it to the model's size."""


CATALOG = (
    Candidate("unsloth/Qwen3-4B-Instruct-2507-GGUF", "Qwen3-4B-Instruct-2507-Q4_K_M.gguf", 25 * GB // 10, 8 * GB, True),
    Candidate("unsloth/Qwen3-1.7B-GGUF", "Qwen3-1.7B-Q4_K_M.gguf", 11 * GB // 10, 4 * GB, True),
    Candidate("HuggingFaceTB/SmolLM2-360M-Instruct", "", 730_000_000, 3 * GB, False),
    Candidate("HuggingFaceTB/SmolLM2-135M-Instruct", "", 270_000_000, 0, False),
)


def candidate_named(name: str) -> Candidate:
    """For `owner/repository`, or `owner/repository/file.gguf`."""
    if known := next((each for each in CATALOG if each.repository.lower() == name.lower()), None):
        return known
    owner, _, rest = name.partition("/")
    repository, _, file = rest.partition("/")
    return Candidate(f"{owner}/{repository}", file) if name.lower().endswith(".gguf") and file else Candidate(name)


def machine_memory() -> int:
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):  # Not in a container, or in one without a limit.
        return total
