"""One server's logins, in the profile's `mcp_oauth/`. This is the SDK's `OAuthStore`.

Values are kept as JSON, not as text, so that an export can find the tokens and take them out of other files.
"""

import json
import math
import time
from pathlib import Path
from typing import Any

from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.mcp.catalog import file_name
from hermes.profiles.account import root_lock
from hermes.storage.files import make_folder, read_bytes, replace_file

_CLOCK_SLACK_SECONDS = 60
_MOMENTS = ("issued_at", "expires_at", "first_failed_at", "retry_at")


def tokens_path(profile: Profile, server: str) -> Path:
    return profile.home / "mcp_oauth" / file_name(server)


class TokenStore:
    def __init__(self, profile: Profile, server: str) -> None:
        self._profile = profile
        self._path = tokens_path(profile, server)

    async def get(self, key: object, /) -> str | None:
        entry = self.entries().get(str(key))
        if entry and (ahead := entry["written"] - time.time()) > _CLOCK_SLACK_SECONDS:
            # The clock has gone back, and the SDK would sit out a lock or a pause until it has caught up.
            value = entry["value"]
            await self.compare_and_set(key, json.dumps(value), json.dumps(_earlier(value, ahead)), entry["ttl"])
            entry = self.entries().get(str(key))
        return None if entry is None else json.dumps(entry["value"])

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        async with root_lock(self._profile.account, f"mcp-oauth-{self._profile.name}").held():
            entries = self.entries()
            if entries.pop(str(key), {}).get("value") != (expected and json.loads(expected)):
                return False
            if value is not None:
                entries[str(key)] = {"value": json.loads(value), "written": time.time(), "ttl": ttl}
            make_folder(self._path.parent, self._profile.home)
            replace_file(self._path, json.dumps(entries, indent=1).encode())
            return True

    def entries(self) -> Json:
        """A damaged file costs a login, and no more."""
        try:
            saved: Any = json.loads(read_bytes(self._path) or b"{}")
            now = time.time()
            return {key: each for key, each in saved.items() if now - each["written"] < (each["ttl"] or math.inf)}
        except (ValueError, LookupError, TypeError, AttributeError):
            return {}


def _earlier(value: Any, seconds: float) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: each - seconds if key in _MOMENTS and isinstance(each, float) else _earlier(each, seconds)
        for key, each in value.items()
    } | ({"authorization_times": []} if "authorization_times" in value else {})
