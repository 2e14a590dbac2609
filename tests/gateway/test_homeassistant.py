import json

import pytest

from support.command import wait_until
from support.counterparts.homeassistant import HomeAssistant, Sensor
from support.gateway import asked, with_bot
from support.ports import free_port
from support.posting import add_variables
from support.scripted_model import call, say, together

TOOLS = {"ha_call_service", "ha_get_state", "ha_list_entities", "ha_list_services"}


def real(test):
    return pytest.mark.real(pytest.mark.xdist_group("homeassistant")(test))


@pytest.fixture
def house(meet):
    return meet(HomeAssistant)


def offered(model):
    return {each["function"]["name"] for each in model.steps[-1].request.get("tools", ())} & TOOLS


def results(hermes, model, *calls, options=()):
    model.will(together(*calls), say("done"))
    hermes.run(*options, "-z", "go")
    return [json.loads(each["content"]) for each in model.steps[-1].request["messages"] if each["role"] == "tool"]


def test_the_tools_need_a_token_and_an_owner(hermes, model, telegram, gateway):
    env = "TELEGRAM_ALLOWED_USERS=1\nTELEGRAM_ALLOW_ALL_USERS=true"
    bot = with_bot(hermes, model, telegram, env=env, gateway={"guest_toolsets": ["all", "homeassistant"]})
    hermes.run("-z", "hi")
    assert not offered(model)
    add_variables(hermes, HASS_TOKEN="token", HASS_URL=f"127.0.0.1:{free_port()}", HASS_ENABLED="false")
    gateway.start()
    asked(bot, "as the owner")
    assert offered(model) == TOOLS
    asked(bot, "as a guest", sender=2)
    assert not offered(model)


def test_code_is_refused_and_unlocking_needs_approval(hermes, model):
    """Nothing listens at the address, so a call that passes the guard says that it cannot be reached."""
    add_variables(hermes, HASS_TOKEN="token", HASS_URL=f"127.0.0.1:{free_port()}")
    names = "Shell_Command.x python_script.x hassio.addon_stdin LOCK.unlock scene.apply homeassistant.stop lock.lock"
    calls = [call("ha_call_service", domain=at.split(".")[0], service=at.split(".")[1]) for at in names.split()]
    for options, risky in ((), "needs approval"), (("--yolo",), "Cannot reach"):
        errors = [each["error"] for each in results(hermes, model, *calls, options=options)]
        expected = ["runs code"] * 3 + [risky] * 3 + ["Cannot reach"]
        assert all(words in error for words, error in zip(expected, errors, strict=True)), errors


@real
def test_the_tools(house, hermes, model):
    house.owner.say("idle", access_token="opens-the-camera", entity_picture="/a?token=opens-the-camera", floor=2)
    switched, state, camera, kitchen, services, forecast, *failures = results(
        hermes,
        model,
        call("ha_call_service", domain="input_boolean", service="turn_on", entity_id="input_boolean.lamp"),
        call("ha_get_state", entity_id="input_boolean.lamp"),
        call("ha_get_state", entity_id=house.owner.entity),
        call("ha_list_entities", domain="input_boolean", area="kitchen"),
        call("ha_list_services", domain="input_number"),
        call("ha_call_service", domain="weather", service="get_forecasts"),
        call("ha_call_service", domain="input_boolean", service="turn_on", entity_id="input_boolean.lamb"),
        call("ha_call_service", domain="input_number", service="set_value", data='{"entity_id": "input_number.heat"}'),
        call("ha_call_service", domain="../lock", service="unlock"),
    )
    assert switched["affected_entities"] == [
        {"entity_id": "input_boolean.lamp", "state": "on", "friendly_name": "Lamp"}
    ]
    assert state["state"] == "on" and camera["attributes"] == {"floor": 2}
    assert [each["entity_id"] for each in kitchen["entities"]] == ["input_boolean.fan"]
    assert "value" in services["services"]["set_value"]["fields"] and forecast["response"] == {"forecast": "rain"}
    for failure, words in zip(failures, ("input_boolean.lamp", "required key", "no domain"), strict=True):
        assert words in failure["error"]


@real
def test_events_are_filtered_throttled_and_caught_up_on(house, hermes, gateway, model):
    door, name = house.owner, house.owner.entity
    noisy, unwatched = Sensor(house.port, house.token, f"{name}_noisy"), house.stranger()
    watch = {"watch_entities": [f"{name}*", "light.misspelt"], "ignore_entities": ["*_noisy"], "cooldown_seconds": 2}
    hermes.configure(model, platforms={"homeassistant": {"extra": watch}})
    house.set_up(hermes, HASS_WATCH_ENTITIES="", HASS_COOLDOWN_SECONDS="")
    gateway.start()
    noisy.say("loud")
    unwatched.say("loud")
    door.say("unavailable")
    door.say("at first", battery=50)
    assert door.asked("open") == "echo open" and not offered(model)
    for state in ("shut", "open", "ajar"):
        door.say(state)
    assert 'from "open" to "ajar", in 3 steps' in wait_until(lambda: door.notifications()[1:])[0]
    gateway.stop()
    door.say("shut")
    door.say("locked")
    gateway.start()
    assert 'from "ajar" to "locked", at' in wait_until(lambda: door.notifications()[2:])[0]
    assert len(model.steps) == 3 and "watch by light.misspelt" in (hermes.root / "logs/agent.log").read_text()


@real
def test_an_event_with_tools_and_answers_elsewhere(house, hermes, gateway, model):
    hermes.configure(model, platform_toolsets={"homeassistant": ["homeassistant"]})
    house.set_up(hermes, HASS_HOME_CHANNEL="notify.phone", HASS_PROMPT="Mind the door.")
    model.will(call("ha_call_service", domain="lock", service="unlock"), say("**It is** {{ 1 + 1 }}."))
    before = len(house.calls())
    gateway.start()
    house.owner.say("open")
    assert wait_until(lambda: house.calls()[before:]) == [
        ["notify", "phone", {"title": house.owner.entity, "message": "It is {{ 1 + 1 }}."}]
    ]
    assert offered(model) == TOOLS and "Mind the door." in str(model.steps[0].request)
    hermes.run("send", "-t", "homeassistant:notifications", "{{ 1 + 1 }} ![a](https://example.org/a.png)")
    assert house.owner.texts() == ["{{ 1 + 1 }} a"]
