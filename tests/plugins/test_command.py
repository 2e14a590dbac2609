import subprocess

import pytest

CODE = "from pathlib import Path\nPath(__file__).with_name('ran').touch()\ndef register(ctx): pass\n"


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "source").mkdir()
    for name, text in {"plugin.yaml": "name: thing\nversion: 1.10\n", "__init__.py": CODE, "words.txt": "one"}.items():
        (folder / name).write_text(text)
    return folder


def commit(folder):
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm x"
    subprocess.run(script, shell=True, cwd=folder, check=True)


def test_no_code_runs_until_it_is_enabled(hermes, model, source):
    hermes.configure(model, plugins={"enabled": ["thing"]})
    assert "no plugin 'thing'" in hermes.run("-z", "hi").stderr
    hermes.run("plugins", "install", str(source))
    hermes.run("-z", "hi")
    (row,) = hermes.json("plugins", "list")
    assert (row["status"], row["version"]) == ("off", "1.10") and not (hermes.root / "plugins/thing/ran").exists()
    assert "Did you mean 'thing'" in hermes.run("plugins", "enable", "thnig", code=1).stderr
    hermes.run("plugins", "enable", "THING")
    (hermes.root / "plugins/thing/ran").unlink()
    hermes.run("plugins", "disable", "thing")
    hermes.run("-z", "hi")
    assert "off" in hermes.run("plugins").stdout and not (hermes.root / "plugins/thing/ran").exists()


def test_an_update_from_git_keeps_what_was_changed_here(hermes, source):
    commit(source)
    hermes.run("plugins", "install", source.as_uri(), "--enable")
    assert "already there" in hermes.run("plugins", "install", str(source), code=1).stderr
    edited = hermes.write("plugins/thing/words.txt", "mine")
    for name, text in {"words.txt": "two", "plugin.yaml": "name: thing\nversion: 2"}.items():
        (source / name).write_text(text)
    commit(source)
    assert "words.txt" in hermes.run("plugins", "update", "thing").stdout
    assert edited.read_text() == "mine" and hermes.json("plugins", "list")[0]["version"] == "2"
    edited.parent.rename(hermes.root / "plugins/.thing.old")  # As a kill in the middle of an update leaves it.
    assert "already there" in hermes.run("plugins", "install", str(source), code=1).stderr
    assert edited.read_text() == "mine"
    hermes.run("plugins", "uninstall", "thing", code=2)
    hermes.run("plugins", "uninstall", "thing", "-y")
    assert hermes.json("plugins", "list") == [] == list((hermes.root / "plugins").iterdir())


def test_a_clone_that_the_original_installed_is_pulled(hermes, source):
    commit(source)
    subprocess.run(["git", "clone", "-q", source, hermes.root / "plugins/thing"], check=True)
    (source / "words.txt").write_text("two")
    commit(source)
    hermes.run("plugins", "update", "thing")
    assert (hermes.root / "plugins/thing/words.txt").read_text() == "two"


def test_what_is_no_plugin_is_not_installed(hermes, source, tmp_path):
    (source / "link").symlink_to(tmp_path)
    assert "not a plain file" in hermes.run("plugins", "install", str(source), code=1).stderr
    (source / "plugin.yaml").unlink()
    assert "no plugin.yaml" in hermes.run("plugins", "install", str(source), code=1).stderr
    assert hermes.json("plugins", "list") == []


def test_manifests_are_read_as_people_save_them_and_a_broken_one_hides_no_other(hermes):
    text = "Name: {}\r\nDescription: Café\r\nrequires_env:\r\n"
    manifests = {f"{each}/plugin.yaml": text.format(each).encode(each) for each in ("cp1252", "utf-16", "utf-8-sig")}
    manifests |= {"empty/plugin.yaml": "", "group/inner/Plugin.yml": "description: Café", "torn/plugin.yaml": "a: [1,"}
    for path, content in manifests.items():
        hermes.write(f"plugins/{path}", content).with_name("__init__.py").write_text(CODE)
    hermes.write(
        "config.yaml", "plugins:\n  enabled: [cp1252, empty, group/inner, torn, utf-16, utf-8-sig]\n  disabled:\n"
    )
    rows = {each["name"]: each for each in hermes.json("plugins", "list")}
    assert "line 1" in rows.pop("torn")["problem"] and rows.pop("empty")["status"] == "enabled"
    assert [(each["status"], each["description"]) for each in rows.values()] == [("enabled", "Café")] * 4


def test_one_that_does_not_load_is_not_enabled(hermes, source):
    config = hermes.write("config.yaml", "plugins:\n  enabled: [thing]\n")
    (source / "plugin.yaml").write_text("name: thing\nrequires_env: [SOME_KEY]")
    assert "config set SOME_KEY" in hermes.run("plugins", "install", str(source), "--enable", code=1).stderr
    assert "thing" not in config.read_text()
    hermes.write(".env", "SOME_KEY=set")
    hermes.write("plugins/sound/plugin.yaml", "").with_name("__init__.py").write_text(CODE)
    before = hermes.write("config.yaml", "plugins:\n  disabled: [thing]\n").read_text()
    for code, reason in (("import no_such_package", "no_such_package"), ("", "no function register")):
        hermes.write("plugins/thing/__init__.py", code)
        done = hermes.run("plugins", "enable", "sound", "thing", code=1)
        assert reason in done.stderr and not done.stdout and config.read_text() == before
