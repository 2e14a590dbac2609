"""Which changes of state are told, and when. Each costs a call to the model."""

import asyncio
import contextlib
import json
import time
from fnmatch import fnmatchcase

from hermes.platforms.base import Address, Inbound, Json, Link
from hermes.platforms.homeassistant import NOTIFICATIONS

_TOLD = "states told"
_FLOOD_SECONDS = 60


class Watch:
    def __init__(self, link: Link) -> None:
        self._link = link
        settings = link.settings
        domains = [f"{each}.*" for each in settings.items("WATCH_DOMAINS")] + ["*"] * settings.flag("WATCH_ALL")
        self._wanted = [each.lower() for each in settings.items("WATCH_ENTITIES") + domains]
        self._ignored = [each.lower() for each in settings.items("IGNORE_ENTITIES")]
        # Every restart of Home Assistant takes most entities through these.
        self._passed_over = () if settings.flag("WATCH_UNAVAILABLE") else ("unavailable", "unknown")
        self._cooldown = settings.number("COOLDOWN_SECONDS", 30)
        self._told: dict[str, str] = {}
        self._waiting: dict[str, tuple[Json, int]] = {}
        """Each entity's latest state, and how many changes led to it."""
        self._quiet_until: dict[str, float] = {}
        self._changed = asyncio.Event()

    async def begin(self, states: dict[str, Json]) -> list[str]:
        """Home Assistant repeats no event, so what differs from the last telling is news. Returns idle patterns."""
        self._told = {
            key: each for key, each in json.loads(await self._link.recall(_TOLD) or "{}").items() if self._wants(key)
        }
        for each in states.values():
            self.see(each)
        await self._link.remember(_TOLD, json.dumps(self._told))
        return [pattern for pattern in self._wanted if not any(fnmatchcase(each, pattern) for each in states)]

    def see(self, state: Json) -> None:
        entity, value = state["entity_id"], state["state"]
        if not self._wants(entity) or value in self._passed_over:
            return
        latest, changes = self._waiting.get(entity) or ({"state": self._told.setdefault(entity, value)}, 0)
        if value != latest["state"]:
            self._waiting[entity] = state, changes + 1
            self._changed.set()

    async def tell(self) -> None:
        while True:
            self._changed.clear()
            for entity in [each for each in self._waiting if self._quiet_until.get(each, 0) <= time.monotonic()]:
                await self._tell_of(entity)
            waits = (self._quiet_until.get(each, 0) - time.monotonic() for each in self._waiting)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(waits, default=None)):
                    await self._changed.wait()

    async def _tell_of(self, entity: str) -> None:
        state, changes = self._waiting[entity]
        settings = self._link.settings
        event = Inbound(
            id=f"{entity} {state['last_changed']}",
            address=Address(NOTIFICATIONS),
            sender="home",
            text=f"{settings.text('PROMPT')}\n\n{_sentence(state, self._told[entity], changes)}".strip(),
            is_event=True,
            answer_in=settings.text("DELIVER", settings.platform),
        )
        if await self._link.accept(event) == "flooded":
            return await asyncio.sleep(_FLOOD_SECONDS)
        latest, all_changes = self._waiting.pop(entity)
        if all_changes > changes:
            self._waiting[entity] = latest, all_changes - changes
        self._told[entity], self._quiet_until[entity] = state["state"], time.monotonic() + self._cooldown
        return await self._link.remember(_TOLD, json.dumps(self._told))

    def _wants(self, entity: str) -> bool:
        return any(fnmatchcase(entity, at) for at in self._wanted) and not any(
            fnmatchcase(entity, at) for at in self._ignored
        )


def _sentence(state: Json, before: str, changes: int) -> str:
    """Names and states come from devices, and stand in quotes."""
    facts = {key: state["attributes"].get(key) for key in ("friendly_name", "device_class", "unit_of_measurement")}
    known = {key: value for key, value in facts.items() if value}
    about, old, new = (json.dumps(each, ensure_ascii=False) for each in (known, before, state["state"]))
    steps = f", in {changes} steps" * (changes > 1)
    return f"{state['entity_id']} {about} changed from {old} to {new}{steps}, at {state['last_changed']}."
