"""Plugins stay inside their profile, also where one process serves several."""

import asyncio
import json
import os
import sys

import pytest

from hermes.core.toolsets import with_toolsets
from hermes.host.host import Host
from hermes.host.slash.table import run_command
from hermes.plugins import running
from hermes.plugins.platforms import plugin_platforms
from hermes.profiles.account import current_account
from hermes.profiles.load import load_profile

WHO = """
home = get_hermes_home().name
add_tool(ctx, "who", str)
ctx.register_command("who", lambda text: json.dumps([os.getpid(), home, os.getenv("KEY"), os.getenv("SHELL_KEY")]))
"""


@pytest.fixture
def profile(hermes):
    return lambda name="default", **env: load_profile(current_account(hermes.env | env), name)


async def who(host, profile, project):
    async with await host.open_session(profile, str(project), lambda _: None) as session:
        return json.loads(await run_command(session, "/who"))


def test_each_profile_has_a_worker_with_its_own_keys(hermes, project, plug, profile):
    for name in ("default", "a", "b"):
        plug(WHO, profile=name)
        hermes.write(".env", f"KEY={name}-key\n", name)

    async def main():
        async with Host(shared=True) as host:
            names = "default", "a", "b", "a"
            seen = await asyncio.gather(*(who(host, profile(name, SHELL_KEY="s"), project) for name in names))
            hermes.write(".env", "KEY=new\n", "a")
            return *seen, await who(host, profile("a"), project)

    default, a, b, a_again, a_changed = asyncio.run(main())
    assert [default[1:], a[1:], b[1:]] == [[".hermes", "default-key", "s"], ["a", "a-key", None], ["b", "b-key", None]]
    assert a == a_again and a_changed[2] == "new" and len({os.getpid(), default[0], a[0], b[0]}) == 4
    assert "KEY" not in os.environ and "hermes_plugins.mine" not in sys.modules
    with pytest.raises(ProcessLookupError):
        os.kill(a[0], 0)


@pytest.mark.parametrize("shared", [True, False])
def test_a_worker_ends_when_idle_in_a_shared_host_or_outdated(hermes, project, plug, profile, monkeypatch, shared):
    monkeypatch.setattr(running, "_LINGER_SECONDS", 0.01)
    plug(WHO)

    async def main():
        async with Host(shared=shared) as host, asyncio.timeout(30):
            pid, *_ = await who(host, profile(), project)
            if not shared:
                hermes.write(".env", "KEY=new\n")
                await who(host, profile(), project)
            with pytest.raises(ProcessLookupError):
                while True:
                    os.kill(pid, 0)
                    await asyncio.sleep(0.01)
            assert (await who(host, profile(), project))[0] != pid

    asyncio.run(main())


def test_a_short_list_of_toolsets_shuts_plugin_tools_out(project, plug, profile):
    plug(WHO)

    async def offered(*names):
        async with (
            Host() as host,
            await host.open_session(with_toolsets(profile(), names), str(project), print) as session,
        ):
            return list(await session.offered_tools())

    assert asyncio.run(offered("clarify")) == ["clarify"] and asyncio.run(offered("extra")) == ["who"]


def test_the_working_folder_is_not_on_a_workers_import_path(hermes, project, plug):
    (project / "json.py").write_text("raise SystemExit('planted')")
    plug(WHO)
    assert hermes.json("plugins", "list")[0]["tools"] == ["who"]


def test_a_password_manager_is_asked_only_for_required_keys(hermes, project, plug, profile):
    commands = {"KEY": "echo fetched", "SHELL_KEY": "exit 1"}
    plug(WHO, manifest="requires_env: [KEY]", sections={"secrets": {"commands": commands}})

    async def main():
        async with Host() as host:
            return await who(host, profile(), project)

    assert asyncio.run(main())[2:] == ["fetched", None]


def test_only_an_installed_package_brings_platforms_to_a_shared_gateway(hermes, tmp_path, plug, profile, monkeypatch):
    site = tmp_path / "site"
    (info := site / "packaged-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: packaged\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text("[hermes_agent.plugins]\npackaged = packaged_plugin\n")
    (site / "packaged_plugin.py").write_text(
        "import hermes\ndef register(ctx):\n    ctx.register_platform(('packaged', hermes.get_hermes_home().name))\n"
        "    ctx.register_command('hi', str)"
    )
    plug("ctx.register_platform(('folder', ctx.profile_name))", "own", profile="work")
    env = {"PYTHONPATH": str(site)}
    hermes.run("-p", "work", "plugins", "enable", "packaged", env=env)
    row = hermes.json("-p", "work", "plugins", "list", env=env)[1]
    assert (row["version"], row["commands"], row["platforms"]) == ("1.2", ["hi"], 1)

    monkeypatch.syspath_prepend(site)
    warnings = []
    assert plugin_platforms(profile("work"), shared=True, warn=warnings.append) == [("packaged", "work")]
    assert "'own'" in warnings[0] and "entry point" in warnings[0] and "hermes_plugins.own" not in sys.modules
    assert plugin_platforms(profile("work")) == [("folder", "work"), ("packaged", "work")]
