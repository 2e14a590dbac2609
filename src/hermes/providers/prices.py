"""What a request costs. `prices.jsonl` is drawn from genai-prices by `scripts/update-prices`."""

import os
import re
import time

import msgspec
from msgspec import Struct

from hermes.core.entries import Usage
from hermes.providers.endpoint import Endpoint

PRICE_LIST = os.path.join(os.path.dirname(__file__), "prices.jsonl")


class Rates(Struct, frozen=True, omit_defaults=True):
    """US dollars for a million tokens, and the conditions under which they hold."""

    input: float
    output: float
    cached: float | None = None
    written: float | None = None
    above: int = -1
    """Only for a prompt of more tokens than this."""
    since: str = ""
    """Only from this day on, in UTC."""
    hours: tuple[str, str] | None = None
    """Only between these times of day, in UTC."""

    def hold(self, usage: Usage, now: time.struct_time) -> bool:
        if usage.input + usage.cached <= self.above or time.strftime("%Y-%m-%d", now) < self.since:
            return False
        if self.hours is None:
            return True
        (start, end), clock = self.hours, time.strftime("%H:%M", now)
        return start <= clock < end if start < end else not end <= clock < start

    def cost(self, usage: Usage) -> float:
        cached, written = (self.input if rate is None else rate for rate in (self.cached, self.written))
        fresh = (usage.input - usage.written) * self.input + usage.written * written
        return round((fresh + usage.cached * cached + usage.output * self.output) / 1e6, 10)


class Listing(Struct, frozen=True, array_like=True):
    names: tuple[str, ...]
    """Each is `price list/model`."""
    window: int | None
    rates: tuple[Rates, ...]
    """The last that holds is charged."""


class Tariff:
    """One model's prices: the user's own, else what the provider says it charged, else the list's."""

    def __init__(self, endpoint: Endpoint) -> None:
        listing = find_listing(endpoint.vendor.price_list, endpoint.model)
        self.window = listing.window if listing else None
        self._listed = listing.rates if listing else ()
        self._is_free = endpoint.vendor.is_local
        self._own = None
        if (price := endpoint.settings.price) and price.input is not None and price.output is not None:
            self._own = Rates(price.input, price.output, price.cached, price.written)

    def cost(self, usage: Usage, charged: float | None = None, at: float | None = None) -> float | None:
        now = time.gmtime(at)
        listed = next((each for each in reversed(self._listed) if each.hold(usage, now)), None)
        rates = self._own or (listed if charged is None else None)
        if rates and usage != Usage():  # A server that counted nothing has not given it away.
            return rates.cost(usage)
        return 0.0 if self._is_free else charged


def find_listing(price_list: str, model: str) -> Listing | None:
    """Only one line is parsed, as this is on the path of every answer."""
    if not price_list:
        return None
    with open(PRICE_LIST, "rb") as file:
        table = file.read()
    name = model.lower().removeprefix("models/")
    for each in (name, re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", name)):
        if (found := table.find(msgspec.json.encode(f"{price_list}/{each}"))) >= 0:
            line = table[table.rfind(b"\n", 0, found) + 1 : table.index(b"\n", found)]
            return msgspec.json.decode(line, type=Listing)
    return None
