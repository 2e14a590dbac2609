import contextlib
import gzip
import io
import itertools
import lzma
import os
import random
import shutil
import sqlite3
import stat
import tarfile
import zipfile

import pytest

from hermes.archives.restore import restore_backup
from hermes.archives.unpack import unpack
from hermes.core.errors import HermesError
from hermes.profiles.account import current_account
from support.command import wait_until
from support.scripted_model import call, text_of

KEYS = {
    "env": "key-in-env-0001",
    "config": "key-in-config-0002",
    "mcp": "key-for-mcp-0003",
    "auth": "key-in-auth-0004",
    "shaped": "ghp_" + "a1B2" * 9,
    "assigned": "key-of-a-plugin-0005",
}


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "locks" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", ["default", "work"])
def test_an_export_carries_no_key_from_any_file_and_imports_again(hermes, model, project, name):
    servers = {"notes": {"command": "notes", "enabled": False, "env": {"NOTES_ACCESS": KEYS["mcp"]}}}
    hermes.configure(model, name, model={"api_key": KEYS["config"]}, mcp_servers=servers)
    everything = " ".join(value for kind, value in KEYS.items() if kind != "assigned")
    exported = {
        "SOUL.md": f"Persona. {everything}".encode("utf-16"),
        "memories/MEMORY.md": f"Kept. {everything}",
        "skills/s/run.py": 'api_key = os.getenv("KEY_1")\ntoken = settings.token_v2\n',
        "plugins/p/settings.json": f'{{"a":1,"clientSecret":"{KEYS["assigned"]}"}}',
        "plugins/p/settings.toml": f'api_key = "{KEYS["assigned"]}"\n',
    }
    left_out = {
        ".env": f"ANYTHING={KEYS['env']}\n",
        "auth.json": f'{{"nous": {{"access_token": "{KEYS["auth"]}"}}}}',
        "skills/s/.env": "X=a-key-of-a-skill",
        "plugins/p/blob.bin": f"\0{everything}",
        "home/.netrc": "password",
        "unrelated/notes.txt": "not ours",
    }
    for file, content in (exported | left_out).items():
        hermes.write(file, content, name)
    hermes.write(".env", "OTHER=another-profiles", "other")
    (hermes.profile_home(name) / "skills/link").symlink_to(hermes.profile_home("other"))
    hermes.run("-p", name, "-z", f"Remember this. {everything}")

    said = hermes.run("profile", "export", name).stdout.partition("Left out:")[2]
    with tarfile.open(project / f"{name}.tar.gz") as archive:
        contents = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive if each.isfile()}
    assert set(contents) == {"config.yaml", "sessions.db", *exported}
    for key, encoding, content in itertools.product(KEYS.values(), ("utf-8", "utf-16-le"), contents.values()):
        assert key.encode(encoding) not in content
    assert contents["skills/s/run.py"].decode() == exported["skills/s/run.py"]
    assert all(each in said for each in (".env (keys)", "auth.json", "unrelated/", "blob.bin", "skills/link"))

    hermes.run("profile", "import", f"{name}.tar.gz", code=1)
    assert "mcp_servers" in hermes.run("profile", "import", f"{name}.tar.gz", "--name", "copy").stderr
    hermes.run("-p", "copy", "-c", "-z", "And?")
    assert "Remember this." in text_of(model.steps[-1].request["messages"][1])
    assert "authorization" not in model.steps[-1].headers


def test_a_backup_holds_one_profile_and_is_consistent_while_it_writes(hermes, model, project):
    for name in ("acme", "default", "bolt"):
        hermes.configure(model, name, agent={"max_turns": 10**6})
        hermes.write(".env", f"KEY=of-{name}\n", name)
    model.script = lambda request: call("read_file", path="file")
    (project / "file").write_text("text")
    writer = hermes.start("-p", "acme", "-z", "work")
    wait_until(lambda: len(model.exchanges) > 5)
    said = hermes.run("-p", "acme", "backup", "-o", "acme.zip").stdout
    assert "in use" in hermes.run("import", "acme.zip", "-y", code=1).stderr
    writer.kill()
    assert ".env" in said and stat.S_IMODE((project / "acme.zip").stat().st_mode) == 0o600
    with zipfile.ZipFile(project / "acme.zip") as archive:
        assert archive.read(".env") == b"KEY=of-acme\n" and not [name for name in archive.namelist() if "-wal" in name]
        with contextlib.closing(sqlite3.connect(archive.extract("sessions.db", project))) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            assert connection.execute("SELECT count(*) FROM entries").fetchone()[0] > 10
    hermes.run("backup", "-o", "default.zip")
    assert not [name for name in zipfile.ZipFile(project / "default.zip").namelist() if "profiles" in name]


def test_a_whole_root_comes_back_and_what_it_replaces_goes_to_the_bin(hermes, model, project):
    hermes.configure(model, "work")
    hermes.write("home/tool", "#!/bin/sh\n", "work").chmod(0o755)
    (hermes.profile_home("work") / "home/link").symlink_to("tool")
    hermes.write("memories/MEMORY.md", "as it was")
    hermes.run("-p", "work", "-z", "before the backup")
    hermes.run("backup", "--all", "-o", "all.zip")
    hermes.write("memories/MEMORY.md", "as it became")
    hermes.write("SOUL.md", "made later", "later")
    hermes.run("-p", "work", "-z", "after the backup")

    hermes.run("import", "all.zip", code=2)
    hermes.run("import", "all.zip", "-f")
    hermes.run("-p", "work", "-c", "-z", "which?")
    assert "before the backup" in text_of(model.steps[-1].request["messages"][1])
    assert (hermes.root / "memories/MEMORY.md").read_text() == "as it was" and hermes.profile_home("later").exists()
    link = hermes.profile_home("work") / "home/link"
    assert link.is_symlink() and os.access(link, os.X_OK)
    hermes.run("profile", "restore", "default", "--name", "earlier")
    assert (hermes.profile_home("earlier") / "memories/MEMORY.md").read_text() == "as it became"


@pytest.mark.parametrize("command", [["backup", "-o"], ["profile", "export", "-o"], ["sessions", "export"]])
def test_an_output_file_replaces_only_an_earlier_one_of_its_kind(hermes, model, project, command):
    hermes.run("-z", "hi")
    for _ in range(2):
        hermes.run(*command, "out")
    (project / "notes").write_text("# My notes")
    before = snapshot(hermes.root)["sessions.db"]
    for precious in (project / "notes", hermes.root / "sessions.db"):
        assert "is something else" in hermes.run(*command, precious, code=1).stderr
    assert (project / "notes").read_text() == "# My notes" and snapshot(hermes.root)["sessions.db"] == before


def test_a_profiles_backup_goes_back_to_it_or_to_the_one_named(hermes):
    hermes.write("SOUL.md", "saved", "work")
    hermes.run("-p", "work", "backup")
    (archive,) = hermes.home.glob("hermes-backup-*.zip")
    shutil.rmtree(hermes.root)
    hermes.run("import", archive)
    hermes.run("-p", "twin", "import", archive)
    assert snapshot(hermes.root) == {"profiles/work/SOUL.md": b"saved", "profiles/twin/SOUL.md": b"saved"}
    assert sorted(os.listdir(hermes.home / ".local/bin")) == ["twin", "work"]


@pytest.mark.parametrize("moves", range(6))
def test_an_import_that_is_cut_off_is_finished_by_the_next_command(hermes, project, monkeypatch, moves):
    def fill(text):
        for name, profile in (("SOUL.md", "default"), ("memories/USER.md", "default"), ("SOUL.md", "work")):
            hermes.write(name, text, profile)

    def move(old, new):
        if next(counter) == moves:
            raise KeyboardInterrupt
        os.rename(old, new)

    fill("saved")
    saved, counter = snapshot(hermes.root), itertools.count()
    hermes.run("backup", "--all", "-o", "all.zip")
    fill("changed")
    monkeypatch.setattr(shutil, "move", move)
    with pytest.raises(KeyboardInterrupt):
        restore_backup(current_account(), project / "all.zip", None, print)
    hermes.run("profile", "list")
    now = snapshot(hermes.root)
    assert {name: now.pop(name) for name in saved} == saved and list(now.values()) == [b"changed"] * 3


def tar_of(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, kind, text in (("x/config.yaml", tarfile.REGTYPE, "model: m"), *members):
            info = tarfile.TarInfo(name)
            info.type = kind
            info.linkname, info.size = ("", len(text)) if info.isreg() else (text, 0)
            archive.addfile(info, io.BytesIO(text.encode()))
    return packed.getvalue()


def zip_of(*members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, kind, text in (("config.yaml", stat.S_IFREG, "model: m"), *members):
            info = zipfile.ZipInfo(name)
            info.external_attr = kind << 16
            archive.writestr(info, text)
    return packed.getvalue()


def test_a_bad_archive_changes_nothing_anywhere(hermes, project, tmp_path):
    hermes.write("SOUL.md", "mine")
    outside = tmp_path / "outside"
    outside.mkdir()
    file, link = stat.S_IFREG, stat.S_IFLNK
    exports = [
        tar_of(("x/../../../escaped", tarfile.REGTYPE, "!")),
        tar_of((f"{outside}/escaped", tarfile.REGTYPE, "!")),
        tar_of(("y/second-top", tarfile.REGTYPE, "!")),
        tar_of(("x/sessions.db", tarfile.REGTYPE, "not a database" * 100)),
        tar_of(("x/big", tarfile.REGTYPE, os.urandom(9999).hex()))[:-2000],
        tar_of()[:-6],
        tar_of(("x/" + "d/" * 1500 + "f", tarfile.REGTYPE, "!")),
        b"plain text",
    ]
    backups = [
        zip_of(("../../../escaped", file, "!")),
        zip_of(("home/door", link, str(outside)), ("home/door/escaped", file, "!")),
        zip_of(("home/door", link, str(outside)), ("home/door/escaped", link, "/etc")),
        zip_of(("hermes-backup.json", file, '{"profile": "../../outside/escaped"}')),
        zip_of(("hermes-backup.json", file, '{"format": 99}')),
        zip_of(("SOUL.md", file, "checked text")).replace(b"checked", b"changed"),
        zip_of()[:-10],
        tar_of(),
    ]
    for command, archives in ((["profile", "import"], exports), (["import", "-y"], backups)):
        for content in archives:
            (project / "archive").write_bytes(content)
            hermes.run(*command, "archive", code=1)
            assert snapshot(hermes.home) == {".hermes/SOUL.md": b"mine"} and not list(tmp_path.rglob("escaped"))


def test_an_export_cannot_plant_a_link_to_another_profiles_keys(hermes, project):
    hermes.write(".env", "KEY=of-default")
    links = ("x/.env", tarfile.SYMTYPE, "../../.env"), ("x/SOUL.md", tarfile.LNKTYPE, str(hermes.root / ".env"))
    (project / "archive").write_bytes(tar_of(*links))
    assert "left out" in hermes.run("profile", "import", "archive").stderr
    assert os.listdir(hermes.profile_home("x")) == ["config.yaml"]


def test_an_archive_past_the_limit_is_refused_before_it_is_unpacked(hermes, project):
    info = tarfile.TarInfo("x/huge")
    info.size = 1 << 40
    (project / "archive").write_bytes(info.tobuf() + bytes(1024))
    assert "unpacks to more than" in hermes.run("profile", "import", "archive", code=1).stderr


def test_odd_files_spoil_no_backup_and_what_is_left_out_is_named(hermes, project):
    os.utime(hermes.write("workspace/late", "kept"), (0, 2**33))
    os.utime(hermes.write("workspace/early", "kept"), (0, 0))
    (hermes.root / "workspace/link").symlink_to("caf\udce9")
    hermes.write("workspace/caf\udce9", "named in Latin-1")
    assert "caf\ufffd is not in the backup" in hermes.run("backup", "-o", "odd.zip", code=1).stderr
    assert {"workspace/late", "workspace/early", "workspace/link"} < {*zipfile.ZipFile(project / "odd.zip").namelist()}
    (project / "by-hand").write_bytes(tar_of(("SOUL.md", tarfile.REGTYPE, "!"), ("twin", tarfile.LNKTYPE, "SOUL.md")))
    assert "left out: twin" in hermes.run("import", "by-hand", "-y").stderr


def test_any_damage_to_an_archive_is_a_refusal_or_harmless(tmp_path):
    chance, plain = random.Random(1), gzip.decompress(tar_of(("x/a/b", tarfile.REGTYPE, "text")))
    sound = zip_of(("a/b", stat.S_IFREG, "text"), ("c", stat.S_IFLNK, "a")), plain[:2048], lzma.compress(plain)
    for number in range(600):
        data = bytearray(chance.choice(sound))
        data[chance.randrange(len(data))] = chance.choice((0, 1, 12, 14, 47, 128, 255))
        (tmp_path / "archive").write_bytes(data)
        (folder := tmp_path / f"into/{number}").mkdir(parents=True)
        with contextlib.suppress(HermesError):
            unpack(tmp_path / "archive", folder, keeps_links=True)
    assert len(os.listdir(tmp_path / "into")) == 600
