import copy
import os
import stat

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hermes.core.config import Config
from hermes.core.errors import HermesError
from hermes.profiles.account import current_account
from hermes.profiles.env_file import parse_env
from hermes.profiles.load import load_profile
from hermes.profiles.review import flatten
from hermes.profiles.settings import change_settings, with_value

CONFIG = "# café\nmodel:\n  default: m  # note\n  api_key: ${MY_KEY}\nagent:\n  max_turns: 7\n"
ENV = "MY_KEY=first\n# café\nOTHER=second\n"
SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "other letter case": lambda text: text.replace("agent", "Agent").replace("MY_KEY=", "my_key=").encode(),
}


def load():
    return load_profile(current_account(), "default")


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_are_read_and_changed_however_they_were_saved(hermes, way):
    save = SAVED_AS[way]
    config, env = hermes.write("config.yaml", save(CONFIG)), hermes.write(".env", save(ENV))
    profile = load()
    assert (profile.config.model.api_key, profile.config.agent.max_turns) == ("first", 7)
    assert profile.secrets["OTHER"] == "second"
    assert (config.read_bytes(), env.read_bytes()) == (save(CONFIG), save(ENV))
    change_settings(current_account(), "default", {"agent.max_turns": 8, "MY_KEY": "new"})
    assert config.read_bytes() == save(CONFIG.replace("7", "8"))
    assert env.read_bytes() == save(ENV.replace("first", "new"))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("export K=v", "v"),
        ('K="v w"  # note', "v w"),
        ("K=v  # note", "v"),
        ("K=v#w", "v#w"),
        ("K= # only a note", ""),
        ("  K = v \u00a0", "v"),
        ("K=“v”", "v"),
        ("K=${OTHER}/x", "other/x"),
        ("K=$OTHER", "other"),
        ("K=${ABSENT:-fallback}", "fallback"),
        ("K='${OTHER}'", "${OTHER}"),
        ("K=pa$OTHER", "pa$OTHER"),
        ("K=old\nK=a=b==", "a=b=="),
    ],
)
def test_env_lines_mean_what_people_mean_by_them(line, value):
    assert parse_env(f"OTHER=other\n{line}\n", ".env", {})["K"] == value


@pytest.mark.parametrize("line", ["K: secret-value", "secret-value", 'K="secret-value', "set K=secret-value"])
def test_a_broken_env_line_is_named_and_not_shown(hermes, line):
    hermes.write(".env", f"A=1\n\n{line}\n")
    complaint = hermes.run("-z", "hi", code=1).stderr
    assert "~/.hermes/.env, line 3" in complaint and "secret-value" not in complaint


@given(st.text(st.sampled_from("a1 '\"\\#$={}\n\té你"), min_size=1))
def test_any_variable_reads_back_as_it_was_set(hermes, value):
    hermes.write(".env", "export K='old' # note\nLAST='1'")
    change_settings(current_account(), "default", {"K": value})
    assert load().secrets.own == {"K": value, "LAST": "1"}


def test_every_key_and_section_may_be_null(hermes):
    defaults = msgspec.to_builtins(Config())
    nulls = [{key: None} for key in defaults]
    nulls += [{key: dict.fromkeys(value)} for key, value in defaults.items() if isinstance(value, dict)]
    for text in ("", "# only this\n", "---\n", *map(yaml.safe_dump, nulls)):
        hermes.write("config.yaml", text)
        assert load().config == Config()


def test_values_get_the_schemas_type_and_not_yamls(hermes):
    text = "model: {provider: 2, default: 12:30}\nsecrets: {inherit: 'False'}\nisolation: {level: off}\n"
    hermes.write(
        "config.yaml", text + "toolsets: '[a, b]'\nagent: {max-turns: '${N}', disabled_toolsets: no}\nN: 1_000"
    )
    config = load().config
    assert (config.model.provider, config.model.default, config.secrets.inherit) == ("2", "12:30", False)
    assert (config.isolation.level, config.toolsets) == ("off", ("a", "b"))
    assert (config.agent.max_turns, config.agent.disabled_toolsets) == (1000, ("no",))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("model: m\na: [1,\nb: 2\n", "line 2"),
        ("model: m\nagent:\n  max_turns: 1\n\tapi_max_retries: 2\n", "line 4"),
        ("model: a\nx: 1\nmodel: b\n", "also set on line 1"),
        ("- a list\n", "line 1"),
        ("model: m\nx: \x01\n", "line 2"),
        ("x: " + "[" * 100 + "]" * 100, "limit of 64"),
        ("x: " + "[" * 100_000, "line 1"),
        (BOMB, "limit of 200,000"),
        ("agent:\n  max_turns: 1\ndisplay:\n\tskin: mono\n", "line 4: it is indented with a tab"),
        ("```yaml\ntimezone: UTC\n```\n", "line 1: a Markdown fence"),
        ("#" * 2_000_000, "limit of 1 MB"),
    ],
    ids=range(11),
)
def test_a_broken_config_stops_the_command_and_is_never_overwritten(hermes, text, complaint):
    path = hermes.write("config.yaml", text)
    for command in (["-z", "hi"], ["config", "set", "agent.max_turns", "5"]):
        assert complaint in hermes.run(*command, code=1).stderr
    assert path.read_text() == text


def test_a_wrong_value_is_named_with_its_line_and_can_be_set_right(hermes):
    hermes.write("config.yaml", "\nagent:\n  max_turns: lots\n")
    assert "line 3: agent.max_turns must be a whole number" in hermes.run("-z", "hi", code=1).stderr
    hermes.run("config", "set", "agent.max_turns", "5")
    assert hermes.run("config", "get", "agent.max_turns").stdout == "5\n"


def test_set_changes_one_value_and_nothing_else(hermes, tmp_path):
    before = "# top\nmodel:\n    default:   'old'   # why\n    api_key: ${TOKEN}\n\n# next\nmystery: {a: 1,   b: 2}\n"
    real = tmp_path / "dotfiles.yaml"
    real.write_text(before)
    real.chmod(0o640)
    os.chown(real, owner := os.getuid() or 1234, -1)
    hermes.write(".env", "TOKEN=expanded\n")
    (hermes.root / "config.yaml").symlink_to(real)
    hermes.run("config", "set", "model.default", "new")
    hermes.run("config", "set", "model.max_tokens", "9")
    after = before.replace("  'old'", "new").replace("${TOKEN}\n", "${TOKEN}\n    max_tokens: 9\n")
    assert real.read_text() == after and stat.S_IMODE(real.stat().st_mode) == 0o640 and real.stat().st_uid == owner
    hermes.run("config", "unset", "model.max_tokens")
    assert real.read_text() == before.replace("  'old'", "new")


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        ("model.default", "off", "off"),
        ("model.default", "-5", "-5"),
        ("model.default", "1e3", "1e3"),
        ("model.default", '["a"] #x', '["a"] #x'),
        ("isolation.level", "OFF", "off"),
        ("secrets.inherit", "yes", True),
        ("terminal.timeout", "30", 30),
        ("terminal.env_passthrough", '["a","b"]', ["a", "b"]),
        ("toolsets", "file, todo", ["file", "todo"]),
        ("model.extra_body.temperature", "0.5", 0.5),
        ("model.extra_body", "{seed: -5}", {"seed": -5}),
        ("model.base_url", "null", None),
    ],
)
def test_set_stores_the_schemas_type(hermes, key, typed, stored):
    path = hermes.write("config.yaml", "model:\n  provider: custom\n  base_url: http://old\n")
    hermes.run("config", "set", key, typed)
    value = yaml.safe_load(path.read_text())
    for part in key.split("."):
        value = value.get(part)
    assert value == stored and type(value) is type(stored)


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("agent.max_turns", "lots", "whole number"),
        ("agent.max_turns", "-5", "at least 1"),
        ("agent.", "1", "not a key"),
        ("agent", "1", "key: value"),
        ("toolsets[1].y", "1", "one by one"),
        ("agent.max_turn", "1", "Did you mean 'agent.max_turns'"),
        ("max_turns", "1", "Did you mean 'agent.max_turns'"),
        ("agent.max_turns.x", "1", "Did you mean 'agent.max_turns'"),
        ("isolation.level", "loose", "one of profile, strict, off"),
        ("timezone", "Mars/Olympus", "not a time zone"),
        ("zzz.yyy", "1", "--force"),
        ("model.provider", "opnai", "Did you mean"),
        ("model.base_url", "localhost:1", "not an address"),
        ("toolsets", "termnal", "Did you mean 'terminal'"),
        ("terminal.cwd", "/no/such/folder", "does not exist"),
    ],
)
def test_set_refuses_what_would_not_work(hermes, key, value, complaint):
    assert complaint in hermes.run("config", "set", key, value, code=1).stderr
    assert not (hermes.root / "config.yaml").exists()


def test_a_bare_model_name_becomes_a_section_when_it_needs_to(hermes):
    path = hermes.write("config.yaml", "model: first # note\n")
    hermes.run("config", "set", "model", "second")
    assert path.read_text() == "model: second # note\n"
    hermes.run("config", "set", "model.provider", "custom")
    hermes.run("config", "set", "model", "third")
    assert path.read_text() == "model: # note\n  default: third\n  provider: custom\n"


keys = st.sampled_from(["a", "b", "c-d", "x y"])
leaves = (
    st.integers(-99, 99)
    | st.booleans()
    | st.text(st.sampled_from("a1 '\"\\#:-$[{,\n\té\u2028"), min_size=1, max_size=6)
)
values = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, min_size=1), max_leaves=6
)


@given(
    st.dictionaries(keys, values),
    st.lists(keys, min_size=1, max_size=3),
    st.none() | values,
    st.sampled_from([True, False, None]),
)
def test_any_value_can_be_set_anywhere_in_any_layout(data, path, value, flow):
    expected = section = copy.deepcopy(data)
    for name in path[:-1]:
        if not isinstance(section.get(name), dict) and value is not None:
            section[name] = {}
        section = section[name] if isinstance(section.get(name), dict) else {}
    section[path[-1]] = value
    text = with_value(f"# top\n{yaml.safe_dump(data, default_flow_style=flow)}# end\n", path, value)
    read, wanted = (
        {key: each for key, each in flatten(side) if each is not None} for side in (yaml.safe_load(text), expected)
    )
    assert read == wanted and text.startswith("# top\n") and text.endswith("# end\n")


def test_a_value_shared_through_an_anchor_is_not_changed_for_all():
    with pytest.raises(HermesError, match="anchor"):
        with_value("a: &both {x: 1}\nb: *both\n", ["b", "x"], 2)


@pytest.mark.parametrize(
    "key",
    ["FEISHU_APP_SECRET", "openai_api_key", "model.api_key", "platforms.telegram.token", "model.extra_headers.X-Auth"],
)
def test_secrets_go_to_env_and_are_never_shown(hermes, key):
    secret = "s3cret #value-with-$igns"
    printed = [hermes.run("config", "set", key, input=secret + "\n")]
    printed += [hermes.run("config", *each) for each in (["get", key], ["show"], ["show", "--json"], ["get", "model"])]
    assert not [done for done in printed if "s3cret" in done.stdout + done.stderr]
    assert [path.name for path in hermes.root.glob("*") if path.is_file() and "s3cret" in path.read_text()] == [".env"]
    assert stat.S_IMODE((hermes.root / ".env").stat().st_mode) == 0o600 and secret in load().secrets.values()
    hermes.run("config", "set", key, "", code=2)
    hermes.run("config", "unset", key)
    assert not load().secrets.own


def test_secrets_already_in_the_config_are_masked(hermes):
    server = "{args: [--token, zz-in-args], headers: {Authorization: Bearer zz-in-header}, url: 'http://u:zz-in-url@h'}"
    hermes.write("config.yaml", f"model: {{api_key: zz-in-model}}\nmcp_servers: {{s: {server}}}")
    shown = hermes.run("config", "show").stdout
    assert "mcp_servers" in shown and "zz-" not in shown
    assert hermes.run("config", "get", "model.api_key", "--reveal").stdout == "zz-in-model\n"
    hermes.run("config", "get", "no.such.key", code=1)


def test_a_slip_is_named_and_a_key_of_the_original_is_only_listed(hermes, model):
    hermes.configure(model, agent={"service_tier": 5}, lsp={"provider": "edge"}, _config_version=33)
    assert hermes.run("-z", "hi").stderr.count("\n") == 1
    assert "agent.service_tier, lsp" in hermes.run("config", "check").stdout
    hermes.configure(model, agent={"disabled_toolset": ["terminal"]})
    assert "Did you mean 'agent.disabled_toolsets'" in hermes.run("-z", "hi").stderr
    assert "Did you mean 'agent.disabled_toolsets'" in hermes.run("config", "check", code=1).stdout


def test_a_misspelt_toolset_is_named_and_one_of_the_originals_is_not(hermes, model):
    hermes.configure(model, toolsets=["image_gen", "file"], agent={"disabled_toolsets": ["termnal"]})
    for command, code in ((["-z", "hi"], 0), (["config", "check"], 1), (["doctor"], 1)):
        done = hermes.run(*command, code=code)
        assert "Did you mean 'terminal'" in done.stdout + done.stderr and "image_gen" not in done.stderr


def test_a_key_can_come_from_a_command_which_runs_only_when_it_is_needed(hermes, model):
    vault = "echo ran >> count; printf 'from-the-vault\\nnotes'"
    hermes.configure(model, secrets={"commands": {"OPENAI_API_KEY": vault, "UNUSED_KEY": "echo locked >&2; exit 3"}})
    assert "printf" in hermes.run("config", "show").stdout and not (hermes.home / "count").exists()
    hermes.run("-z", "hi")
    assert model.steps[0].headers["authorization"] == "Bearer from-the-vault"
    assert (hermes.home / "count").read_text() == "ran\n"
    assert "exit code 3 (locked)" in hermes.run("doctor", code=1).stdout


def test_many_writers_at_once_lose_no_update(hermes):
    names = [f"model.extra_body.n{number}" for number in range(8)] + [f"N{number}_KEY" for number in range(8)]
    assert [process.wait() for process in [hermes.start("config", "set", name, "1") for name in names]] == [0] * 16
    assert len(load().config.model.extra_body) == len(load().secrets.own) == 8


def test_edit_opens_the_editor_and_checks_the_result(hermes):
    assert "No problem" in hermes.run("config", "edit", env={"EDITOR": "echo 'timezone: UTC' >"}).stdout
    assert "line 2" in hermes.run("config", "edit", env={"EDITOR": "echo 'a: [' >>"}, code=1).stderr
