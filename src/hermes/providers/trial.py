"""Asking a provider directly, for the commands that set one up. No fallback hides a failure here."""

import time

from msgspec.structs import replace

from hermes.core.config.models import ModelConfig
from hermes.core.entries import User
from hermes.core.model import Request
from hermes.core.profile import Profile
from hermes.journal.store import Store
from hermes.net.http import Http
from hermes.providers.cooldowns import Cooldowns
from hermes.providers.embedded.catalog import CATALOG
from hermes.providers.endpoint import Endpoint, locate
from hermes.providers.listing import ask_window, list_models
from hermes.providers.meter import Meter
from hermes.providers.prices import find_listing
from hermes.providers.provider import wants_embedded
from hermes.providers.remote import RemoteModel, exchange_type
from hermes.providers.window import Window

_PATIENCE_SECONDS = 120
_GREETING = Request("", (User("Reply with the one word OK."),))


async def offered_models(profile: Profile, settings: ModelConfig, http: Http) -> dict[str, int | None]:
    """The provider's models, each with its window where that is known."""
    if wants_embedded(profile, settings):
        return dict.fromkeys(each.repository for each in CATALOG)
    endpoint = locate(profile, settings)
    windows = await list_models(profile, endpoint, http, _headers(profile, endpoint))
    listings = {name: find_listing(endpoint.vendor.price_list, name) for name in sorted(windows)}
    return {name: windows[name] or (listing.window if listing else None) for name, listing in listings.items()}


async def try_model(profile: Profile, endpoint: Endpoint, http: Http, store: Store) -> float:
    """Returns the seconds that a short answer took. Meanwhile the server says how large its window is."""
    endpoint = replace(
        endpoint, settings=replace(endpoint.settings, timeout=endpoint.settings.timeout or _PATIENCE_SECONDS)
    )
    meter, started = Meter(profile, store, "", "check"), time.monotonic()
    model = RemoteModel(profile, endpoint, http, Cooldowns(), "check", meter.bill_waste, is_trial=True)
    reply = await model.reply(_GREETING, lambda event: None)
    seconds = time.monotonic() - started
    await meter.bill(reply, lambda event: None)
    Window(profile, endpoint, None).learn(await ask_window(profile, endpoint, http, _headers(profile, endpoint)))
    return seconds


def _headers(profile: Profile, endpoint: Endpoint) -> dict[str, str]:
    return exchange_type(endpoint).headers(endpoint, endpoint.keys[0].read(profile))
