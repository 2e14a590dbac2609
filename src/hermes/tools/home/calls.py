import contextlib
import functools
import re
from collections.abc import AsyncIterator, Mapping

from hermes.core.context import Context
from hermes.core.errors import ToolError, did_you_mean
from hermes.core.tool import Json
from hermes.delivery.client import Client
from hermes.platforms._homeassistant.connection import Connection, connect
from hermes.platforms.base import PlatformError
from hermes.platforms.homeassistant import HOME_ASSISTANT

_PASSES = "^access_token |[?&]token="  # With one, anybody can look through a camera.


async def list_entities(ctx: Context, domain: str, area: str) -> Json:
    async with _connected(ctx) as home:
        states = await home.states()
        if area:
            await home.call("render_template", template="{{ area_entities(area) }}", variables={"area": area})
            inside = (await home.next_event()).get("result") or ()
            named = (key for key, each in states.items() if area.casefold() in _brief(each)["friendly_name"].casefold())
            states = {key: states[key] for key in (*inside, *named) if key in states}
    found = [_brief(each) for key, each in sorted(states.items()) if domain.lower() in ("", key.partition(".")[0])]
    return {"count": len(found), "entities": found}


async def get_state(ctx: Context, entity_id: str) -> Json:
    async with _connected(ctx) as home:
        state = _one_of(await home.states(), entity_id, "entity")
    attributes = {key: each for key, each in state["attributes"].items() if not re.search(_PASSES, f"{key} {each}")}
    return {key: state[key] for key in ("entity_id", "state", "last_changed")} | {"attributes": attributes}


async def list_services(ctx: Context, domain: str) -> Json:
    async with _connected(ctx) as home:
        domains = await home.call("get_services")
    if domain:
        return {"services": _one_of(domains, domain, "domain")}
    return {"domains": {name: sorted(services) for name, services in sorted(domains.items())}}


async def call_service(ctx: Context, domain: str, service: str, entity_id: str, data: Json) -> Json:
    data = data | ({"entity_id": entity_id} if entity_id else {})
    async with _connected(ctx) as home:
        about = _one_of(_one_of(await home.call("get_services"), domain, "domain"), service, "service")
        before = await home.states()
        named = re.findall(r"\w+\.\w+", str(data.get("entity_id", "")).lower())
        for each in named:  # Home Assistant itself would call that a success.
            _one_of(before, each, "entity")
        fields = {"service_data": data} | (
            {"return_response": True} if "response" in about else {}
        )  # Old ones refuse it.
        result = await home.call("call_service", domain=domain, service=service, **fields)
        after: dict[str, Json] = {}
        with contextlib.suppress(PlatformError):  # It is done, even if it was a restart.
            after = await home.states()
    affected = [at for key, at in after.items() if key in named or at["context"]["id"] == result["context"]["id"]]
    response = {"response": result["response"]} if result.get("response") else {}
    return {"success": True, "affected_entities": list(map(_brief, affected))} | response


@contextlib.asynccontextmanager
async def _connected(ctx: Context) -> AsyncIterator[Connection]:
    open_socket = functools.partial((client := Client()).socket, ctx.profile)
    try:
        async with connect(HOME_ASSISTANT.settings(ctx.profile), open_socket) as home:
            yield home
    except PlatformError as error:
        raise ToolError(str(error)) from None
    finally:
        await client.close()


def _one_of(known: Mapping[str, Json], name: str, kind: str) -> Json:
    if name.lower() not in known:
        raise ToolError(f"Home Assistant has no {kind} '{name}'.{did_you_mean(name.lower(), known)}")
    return known[name.lower()]


def _brief(state: Json) -> Json:
    attributes = state["attributes"]
    value = f"{state['state']} {attributes.get('unit_of_measurement') or ''}".strip()
    return {"entity_id": state["entity_id"], "state": value, "friendly_name": str(attributes.get("friendly_name", ""))}
