"""What would fail at its first use, as far as the settings show. Each check is the one that the use itself makes."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from hermes.backends.remote.place import place_of
from hermes.core.clock import time_zone
from hermes.core.config.models import ModelConfig, ProviderConfig
from hermes.core.errors import HermesError
from hermes.core.model import TASKS
from hermes.core.profile import Profile
from hermes.core.toolsets import is_enabled
from hermes.host import personalities
from hermes.host.inventory import Inventory
from hermes.host.sense import misspelt_toolset, starting_folder
from hermes.mcp.reaching import check_entry
from hermes.net import tls
from hermes.net.proxy import proxy_for
from hermes.profiles import review
from hermes.profiles.account import profile_exists
from hermes.profiles.extras import LOCAL_VOICES, find_browser, why_no_speech
from hermes.profiles.load import Loaded
from hermes.providers.choice import route, with_model
from hermes.providers.embedded.weights import local_weights
from hermes.providers.endpoint import locate, resolve_endpoint
from hermes.providers.provider import all_providers, wants_embedded
from hermes.sandbox.program import Entry, Program
from hermes.voice import remote, speech
from hermes.web.addresses import Blocklist
from hermes.web.search import address_of, chosen_service

_Check = Callable[[], object]


def foreseen_problems(loaded: Loaded, inventory: Inventory) -> list[str]:
    """Each cause is given once, however many things it would stop. Nothing is contacted."""
    profile, unset = loaded.profile, review.unset_references(loaded)
    problems = [*review.misspelt_keys(loaded), *unset]
    for subject, check in (*_models(profile), *_tools(profile), *_surroundings(profile)):
        try:
            check()
        except (HermesError, OSError, ValueError) as error:
            cause = f"{str(error).rstrip('.')}." if subject else str(error)
            if not (any(cause in each for each in problems) or (unset and "refers to the variable" in cause)):
                problems.append(f"{subject} cannot work. {cause}" if subject else cause)
    failures = tuple(inventory.plugins.failures.values()) if inventory.plugins else ()
    problems += [each for each in inventory.warnings if each.endswith(failures)]
    return [*problems, *filter(None, (misspelt_toolset(profile, inventory.registry), *_names(profile)))]


def _models(profile: Profile) -> Iterator[tuple[str, _Check]]:
    def check(settings: ModelConfig) -> None:
        if not wants_embedded(profile, settings):
            for key in resolve_endpoint(profile, settings).keys:
                key.read(profile)
        elif settings.default:
            local_weights(profile, settings.default)

    try:
        profile = with_model(profile, None, None)
        main, *fallbacks = route(profile, None)
        for_tasks = {task: route(profile, task)[0] for task in TASKS}
    except HermesError:
        main, fallbacks, for_tasks = profile.config.model, [], {}
    yield "", partial(check, main)
    for number, each in enumerate(fallbacks, 1):
        yield f"Fallback {number}", partial(check, each)
    for task, each in for_tasks.items():
        yield f"The model for {task}", partial(check, each)
    for provider in all_providers(profile):
        if provider.defaults != ProviderConfig():
            yield f"The provider '{provider.id}'", partial(locate, profile, ModelConfig(provider=provider.id))


def _tools(profile: Profile) -> Iterator[tuple[str, _Check]]:
    config = profile.config
    if config.terminal.is_remote:
        yield "", place_of(profile, os.path.abspath(config.terminal.cwd), lambda _: None).check
    if is_enabled(config, "web"):
        yield "", lambda: address_of(profile, chosen_service(profile))
    yield "", partial(Blocklist, profile)
    for name, server in config.mcp_servers.items():
        if server.enabled and "${" not in server.url:
            yield f"The MCP server '{name}'", partial(check_entry, name, server)
            yield f"The MCP server '{name}'", partial(_find_program, profile, server)
    for name, agent in config.delegation.agents.items():
        yield f"delegation.agents.{name}", partial(_find_program, profile, agent, agent.read + agent.write)
    if config.stt.enabled:
        yield "", partial(speech.check_hearing, profile)
    if config.tts.provider.lower() == "openai":
        yield "tts.openai", partial(remote.endpoint_of, profile, "openai", config.tts.openai)


def _find_program(profile: Profile, entry: Entry, read: tuple[str, ...] = ()) -> None:
    """A relative path depends on the session's folder, and so says nothing yet."""
    is_relative = any(path and path[0] not in "/~" for path in (entry.command * ("/" in entry.command), entry.cwd))
    if entry.command and not is_relative and "${" not in entry.command:
        Program(profile, entry, os.getcwd(), lambda _: None, read).launch()


def _surroundings(profile: Profile) -> Iterator[tuple[str, _Check]]:
    yield "", partial(time_zone, profile.config.timezone)
    yield "", partial(starting_folder, profile, os.getcwd(), profile.config.terminal.cwd)
    for scheme in ("http", "https"):
        yield "", partial(proxy_for, profile, f"{scheme}://anywhere")
    if any(authorities := tls.extra_authorities(profile)):
        yield "", partial(tls.make_context, *authorities)


def _names(profile: Profile) -> Iterator[str | None]:
    """Settings that name something which is not there."""
    config = profile.config
    yield personalities.explain_unknown(profile, config.display.personality or personalities.NONE)
    if config.tts.provider.lower() not in LOCAL_VOICES:
        yield why_no_speech(profile)
    if config.browser.executable_path and not find_browser(profile):
        yield f"There is no program {config.browser.executable_path}. Correct browser.executable_path."
    for name in (name for name, agent in config.delegation.agents.items() if not agent.command):
        yield f"delegation.agents.{name} needs a command."
    for name in dict.fromkeys(each.profile.lower() for each in config.gateway.routes):
        if not profile_exists(profile.account, name):
            yield f"gateway.routes names the profile '{name}', which does not exist."
