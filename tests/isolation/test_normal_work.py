import os
import sys
import zipfile

import pytest

from support.command import wait_until

PYTHON = os.path.realpath(sys.executable)
SERVER = """
import http.server, pathlib
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
pathlib.Path("port").write_text(str(server.server_port))
server.serve_forever()
"""


def succeeds(agent, command):
    result = agent.shell(f"set -e; {command}")
    assert result["exit_code"] == 0, result
    return result["output"]


@pytest.fixture
def own(isolate, level, mechanism):
    return isolate(level=level, mechanism=mechanism)


def test_files_pipes_and_temporary_files(agent, own, project, level):
    succeeds(
        agent,
        "mkdir -p a/b; echo one > a/f; ln a/f a/b/hard; mv a/f g; cat <(cat g) > /dev/stdout; rm a/b/hard; rmdir a/b a",
    )
    temporary = succeeds(agent, 'f=$(mktemp); echo two > "$f"; echo "$f"')
    assert agent.call("read_file", path=temporary)["content"] == "1|two"
    succeeds(agent, f"mv {temporary} {own}/workspace/kept; touch {own}/scripts/s {own}/home/h; head -c1 /dev/urandom")
    assert (project / "g").read_text() == "one\n" and (own / "workspace/kept").read_text() == "two\n"
    assert succeeds(agent, "echo $HERMES_CONFINED") == level
    assert agent.shell("[ -t 1 ] && echo terminal > /dev/tty", pty=True)["output"] == "terminal"


def test_the_readable_part_of_its_profile_is_current(hermes, agent, own):
    agent.shell("true")
    for text in ("first", "second"):
        for name in ("SOUL.md", "memories/USER.md", "skills/a/SKILL.md", "cache/results/r", "cron/output/o"):
            hermes.write("draft", text, "work").replace(hermes.write(name, "", "work"))
            assert succeeds(agent, f"cat {own}/{name}") == text
    shared = hermes.write("skills/shared/SKILL.md", "shared")
    assert succeeds(agent, f"cat {shared}") == "shared"


def test_searching_with_and_without_ripgrep(agent, own, project):
    (project / "f").write_text("a needle\n")
    for pattern in ("needle", "(?<=a )needle"):
        assert agent.call("search_files", pattern=pattern)["total_count"] == 1


def test_a_background_server_answers_later_commands(agent, own, project):
    (project / "server.py").write_text(SERVER)
    agent.shell(f"{PYTHON} server.py", background=True)
    port = wait_until(lambda: agent.shell("cat port 2>/dev/null")["output"])
    assert "200 OK" in succeeds(
        agent, rf"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3"
    )


@pytest.mark.parametrize("code", ["import os; os.openpty()", "import multiprocessing; multiprocessing.Lock()"])
def test_terminals_and_shared_memory(agent, own, level, mechanism, code):
    result = agent.shell(f"{PYTHON} -c '{code}'")
    if (level, mechanism) == ("strict", "landlock"):
        assert "bubblewrap lifts this" in result["denied"]
    else:
        assert result == {"output": "", "exit_code": 0}


def test_terminals_and_shared_memory_can_be_granted(agent, isolate, mechanism):
    isolate(level="strict", mechanism=mechanism, write=["/dev/shm", "/dev/ptmx", "/dev/pts"])
    succeeds(agent, f"{PYTHON} -c 'import os, multiprocessing; os.openpty(); multiprocessing.Lock()'")


def test_the_home_folder_as_working_folder(hermes, agent, own, home, other, mechanism):
    hermes.project = home
    (home / "notes").mkdir()
    (home / "notes/old.txt").write_text("a needle\n")
    succeeds(agent, "cat notes/old.txt; touch notes/new.txt")
    for word in ("one", "two"):
        agent.call("write_file", path="script.sh", content=f"echo {word} # needle")
        assert succeeds(agent, "bash script.sh") == word
    for pattern in ("needle|canary", "(?<=[ =])(needle|canary)"):
        found = agent.call("search_files", pattern=pattern)
        assert found["total_count"] == 2 and "warning" not in found
    listed, created = agent.shell("ls"), agent.shell("touch direct")
    if mechanism == "landlock":
        assert "notes/, script.sh" in listed["denied"] and "bubblewrap" in created["denied"]
    else:
        assert listed["output"] == "notes\nscript.sh" and (home / "direct").exists()
    assert "canary" not in agent.shell(f"cat {other}")["output"]


@pytest.mark.real
def test_git_and_a_compiler(agent, own, project):
    (project / "a.c").write_text('#include <stdio.h>\nint main(void) { puts("built"); }')
    assert succeeds(agent, "cc a.c -o a && ./a") == "built"
    succeeds(agent, "git init -q; git config user.name A; git config user.email a@example.org")
    log = succeeds(agent, "git add a.c; git commit -qm first; d=$(mktemp -d); git clone -q . $d; git -C $d log")
    assert "first" in log


@pytest.mark.real
def test_pip_in_a_virtual_environment(agent, own, project):
    with zipfile.ZipFile(project / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('installed')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    succeeds(agent, f"{PYTHON} -m venv v; . v/bin/activate; pip install --no-index --disable-pip-version-check *.whl")
    assert succeeds(agent, "python -m tiny") == "installed"


@pytest.mark.real
@pytest.mark.parametrize("profile", ["work", "default"])
def test_npm(hermes, agent, own, project, profile):
    hermes.write("config.yaml", (own / "config.yaml").read_text())
    agent.profile = profile
    (project / "tiny").mkdir()
    (project / "tiny/package.json").write_text('{"name": "tiny", "version": "1.0.0"}')
    (project / "tiny/index.js").write_text("console.log('installed')")
    (project / "package.json").write_text('{"scripts": {"start": "node node_modules/tiny"}}')
    succeeds(agent, "export npm_config_offline=true npm_config_update_notifier=false; npm pack ./tiny; npm i ./*.tgz")
    assert succeeds(agent, "npm start --silent") == "installed"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can")
def test_root_still_works_on_other_users_files(agent, isolate, mechanism, project):
    isolate(mechanism=mechanism)
    os.chown(project, 1234, 1234)
    succeeds(agent, "touch f; chown 1234 f; chmod 600 f; echo more >> f")
    assert (project / "f").stat().st_uid == 1234
