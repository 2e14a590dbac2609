import json
import shutil
import threading

from support.command import is_locked, wait_until
from support.gateway import Gateway, asked, echo, last_words, with_bot
from support.ports import free_port
from support.posting import add_variables
from support.scripted_model import call, say, text_of, tool_results

OWNER = "TELEGRAM_ALLOWED_USERS=1"


def test_each_profile_has_its_own_key_shell_zone_and_memory(hermes, model, telegram, gateway):
    zones = {"default": "Asia/Tokyo", "b": "Asia/Kolkata"}
    bots = {name: with_bot(hermes, model, telegram, name, timezone=zone) for name, zone in zones.items()}
    for name in bots:
        config = json.loads((path := hermes.profile_home(name) / "config.yaml").read_text())
        path.write_text(json.dumps(config | {"model": config["model"] | {"api_key": f"key-of-{name}"}}))
    secret = hermes.write("memories/MEMORY.md", "of the default profile")
    gateway.start("--all").wait_for("b")
    model.will(call("terminal", command="export MARK=set; cd /"), say("ok"))
    asked(bots["default"], "one")
    model.will(call("terminal", command=f'echo "$HERMES_PROFILE [$MARK] $PWD"; cat {secret}'), say("ok"))
    bots["b"].say("two")
    wait_until(lambda: "ok" in bots["b"].texts())  # After a notice of what isolation has refused.
    assert f"b [] {hermes.profile_home('b')}/workspace" in tool_results(model.steps[-1].request)[0]
    assert b"of the default profile" not in model.steps[-1].body
    seen = [(each.headers["authorization"], text_of(each.request["messages"][1])[-4:-1]) for each in model.steps]
    assert seen == [("Bearer key-of-default", "JST")] * 2 + [("Bearer key-of-b", "IST")] * 2


def test_profiles_that_come_change_break_and_go_disturb_no_other(hermes, bot, model, telegram, gateway):
    hermes.write("config.yaml", "model: [", "broken")
    gateway.start("--all")
    added = with_bot(hermes, model, telegram, "added")
    assert asked(added, "hello") == "echo hello"
    replaced = with_bot(hermes, model, telegram, "added")
    assert asked(replaced, "again") == "echo again"
    hermes.write("config.yaml", "model: [", "added")
    wait_until(lambda: "The earlier settings still apply" in gateway.output)
    assert asked(replaced, "still") == "echo still"
    shutil.move(hermes.profile_home("added"), hermes.home / "gone")
    wait_until(lambda: not is_locked(hermes.home / "gone/gateway.pid"))
    assert asked(bot, "and you?") == "echo and you?"
    assert gateway.output.count("broken: ") == 1 and not hermes.profile_home("added").exists()


def test_a_profile_with_a_long_queue_keeps_no_other_waiting(hermes, bot, model, telegram, gateway):
    busy = with_bot(hermes, model, telegram, "busy", "TELEGRAM_ALLOW_ALL_USERS=true", gateway={"turns_at_once": 2})
    release = threading.Event()
    model.script = lambda request: (last_words(request) != "slow" or release.wait(60)) and echo(request)
    gateway.start("--all")
    for sender in range(1, 11):
        busy.say("slow", sender=sender)
    wait_until(lambda: len(model.steps) == 2)
    assert asked(bot, "quick") == "echo quick" and len(model.steps) == 3
    release.set()
    wait_until(lambda: len(busy.sent) == 10)


def test_a_bot_has_one_holder_and_a_profile_one_gateway(hermes, bot, model, telegram, gateway):
    with_bot(hermes, model, telegram, "b")
    hermes.write(".env", f"TELEGRAM_BOT_TOKEN={bot.token}\n{OWNER}\n", "b")
    gateway.start()
    said = hermes.run("-p", "b", "gateway", "run", code=1).stderr
    assert "TokenInUseError" in said and "the profile 'default'" in said
    assert "already serves" in hermes.run("gateway", "run", code=1).stderr
    add_variables(hermes, "b", WEBHOOK_ENABLED="true", WEBHOOK_PORT=free_port())
    second = Gateway(hermes).start(profile="b", wait=False)
    wait_until(lambda: [each["state"] for each in second.platforms("b").values()] == ["failed", "connected"])
    second.stop()
    assert asked(bot, "undisturbed") == "echo undisturbed"
    assert (hermes.root / "gateway.pid").read_text().strip() == str(gateway.process.pid)
    gateway.kill()
    gateway.start(profile="b")
    assert asked(bot, "taken over") == "echo taken over"


def test_a_route_hands_a_topic_to_a_profile_that_agrees(hermes, model, telegram, gateway):
    routes = [{"chat": -5, "topic": 7, "profile": "work"}, {"chat": -5, "topic": 8, "profile": "unwilling"}]
    bot = with_bot(hermes, model, telegram, env=f"{OWNER}\nTELEGRAM_REQUIRE_MENTION=no", gateway={"routes": routes})
    hermes.configure(model, "work", gateway={"accept_from": ["default"]})
    hermes.configure(model, "unwilling")
    bot.say("/whoami", chat=-5, topic=7)
    gateway.start("--all")
    assert "Profile: work" in wait_until(lambda: bot.texts(-5, 7))[0]
    assert "cannot be reached" in asked(bot, "/whoami", chat=-5, topic=8)
    assert "Profile: default" in asked(bot, "/whoami", chat=-5, topic=9)
    asked(bot, "for work", chat=-5, topic=7)
    assert hermes.json("sessions", "list") == [] and len(hermes.json("-p", "work", "sessions", "list")) == 1
    hermes.run("-p", "work", "send", "-t", "telegram:-5:7", "from work")
    assert bot.texts(-5, 7)[-1] == "from work"
    assert "not a known chat" in hermes.run("-p", "work", "send", "-t", "telegram:-5:9", "not its own", code=1).stderr


def test_shards_serve_each_profile_once(hermes, model, telegram):
    bots = {name: with_bot(hermes, model, telegram, name) for name in ("default", "a", "b", "c", "d", "e")}
    shards = [Gateway(hermes).start("--all", "--shard", f"{number}/2", wait=False) for number in (1, 2)]
    for bot in bots.values():
        assert asked(bot, "hello") == "done"
    served = [{name for name in bots if shard.platforms(name)} for shard in shards]
    assert all(served) and served[0] ^ served[1] == set(bots) and "already" not in shards[0].output
    assert "needs --all" in hermes.run("gateway", "run", "--shard", "1/2", code=2).stderr
    assert "such as 1/4" in hermes.run("gateway", "run", "--all", "--shard", "3/2", code=2).stderr
