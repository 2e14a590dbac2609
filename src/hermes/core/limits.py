"""The limit on every input. docs/limits.md lists them for users."""

KB = 1024
MB = 1024 * KB

SETTINGS_FILE_BYTES = 1 * MB
YAML_DEPTH = 64
YAML_NODES = 200_000
PIPED_INPUT_BYTES = 8 * MB
STREAM_EVENT_BYTES = 16 * MB
REPLY_BYTES = 256 * MB
ERROR_BODY_BYTES = 64 * KB
JSON_DEPTH = 64
COMMAND_BYTES = 512 * KB
SAVED_OUTPUT_BYTES = 64 * MB
PATCHED_FILE_BYTES = 8 * MB
BACKGROUND_JOBS = 64
SEARCH_SECONDS = 60
MEMORY_FILE_BYTES = 32 * MB
CONTEXT_FILE_CHARACTERS = 20_000
TODO_ITEMS = 100
ARCHIVE_ENTRIES = 1_000_000
ARCHIVE_BYTES = 50 * 1024 * MB
EXPORTED_FILE_BYTES = 64 * MB


def size_label(count: int) -> str:
    for unit, size in (("GB", 1024 * MB), ("MB", MB), ("KB", KB)):
        if count >= size:
            return f"{count / size:.1f}".removesuffix(".0") + f" {unit}"
    return f"{count} bytes"


SKILL_FILE_BYTES = 1 * MB
SKILL_FILES = 5_000
SKILL_SOURCE_BYTES = 200 * MB
SKILL_CLONE_SECONDS = 300
