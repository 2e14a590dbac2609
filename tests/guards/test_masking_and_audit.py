from hypothesis import given
from hypothesis import strategies as st

from hermes.core.redaction import redact
from hermes.host.slash.table import run_command
from support.scripted_model import call, error

KEY = 'the-"profile-key"-123'
SOURCE = 'key = os.getenv("API_KEY")\nurl = f"https://{user}:{password}@host/?token={token}"\nsk-learn-is-a-library-name-too\n'


def test_secrets_are_masked_alike_by_every_tool_and_source_code_is_not(hermes, agent, project):
    hermes.write(".env", f"ANYTHING='{KEY}'\nTELEGRAM_HOME_CHANNEL=100200300\n")
    agent.env = {"FROM_SHELL_TOKEN": "token-of-the-shell"}
    (project / "f").write_text(f"{KEY} token-of-the-shell ghp_{'a1' * 18} 100200300\n{SOURCE}")
    masked = "[secret:ANYTHING] [secret:FROM_SHELL_TOKEN] [secret:key] 100200300"
    assert agent.shell("cat f")["output"] == f"{masked}\n{SOURCE}".strip()
    assert agent.call("read_file", path="f")["content"].startswith(f"1|{masked}\n")
    assert agent.call("search_files", pattern="profile-key")["matches"][0]["content"] == masked


def test_a_key_that_is_added_during_a_session_is_masked_and_so_is_the_one_it_replaced(hermes, agent, project):
    hermes.write(".env", "ANYTHING=the-first-secret\n")
    (project / "f").write_text("the-first-secret the-second-one")
    assert agent.shell("cat f")["output"] == "[secret:ANYTHING] the-second-one"
    hermes.write(".env", "ANYTHING=the-second-one\n")
    agent.drive(run_command(agent.session, "/reload"))
    assert agent.shell("cat f")["output"] == "[secret:ANYTHING] [secret:ANYTHING]"


def test_a_key_is_masked_where_output_is_cut_and_in_the_saved_copy(hermes, agent, project):
    key = "k9f8e7d6c5b4a3z2y1x0w9v8u7t6s5r4"
    hermes.write(".env", f"ANYTHING={key}\n")
    (project / "f").write_text(f"first\n{'.' * 1975}{key}\n" + f"{key}\n" * 3000)
    shown = agent.call("read_file", path="f", limit=2)["content"] + agent.shell("cat f")["output"]
    assert "line cut" in shown and "left out" in shown and key[:14] not in shown and key[-8:] not in shown
    (saved,) = hermes.root.glob("cache/results/*/*")
    assert saved.read_text().count("[secret:ANYTHING]") >= 2990


def test_writing_a_mask_back_is_refused(hermes, agent, project):
    hermes.write(".env", f"ANYTHING='{KEY}'\n")
    (project / "f").write_text(original := f"key={KEY}\nport=1\n")
    shown = agent.shell("cat f")["output"]
    assert "is a mask" in agent.call("write_file", path="f", content=shown)["error"]
    assert "is a mask" in agent.shell(f"echo '{shown}' > f")["error"]
    assert "[secret:ANYTHING]" in agent.call("patch", path="f", old_string="port=1", new_string="port=2")["diff"]
    assert (project / "f").read_text() == original.replace("port=1", "port=2")


def test_the_audit_has_calls_approvals_and_denials_and_no_secret_is_kept_anywhere(hermes, model, project):
    secret = "a-secret-of-the-profile"
    hermes.write(".env", f"ANYTHING={secret}\n")
    hermes.configure(model, command_allowlist=["changing permissions widely"])
    (project / "f").write_text(secret)
    model.will(
        call("terminal", command=f"cat f; chmod 777 f # {secret}"),
        call("terminal", command="rm -r absent"),
        call("read_file", path=str(hermes.write("SOUL.md", "", "other"))),
        call("no_such_tool"),
        error(400, f"cannot parse {secret}"),
    )
    failed = hermes.run("-z", "go", code=1)
    records = hermes.json("audit")
    assert [each["kind"] for each in records if each["kind"] != "result"] == [
        "call",
        "approval",
        "call",
        "denial",
        "call",
        "denial",
        "call",
    ]
    assert [each["by"] for each in hermes.json("audit", "--kind", "denial")] == ["approvals", "isolation"]
    assert len(hermes.json("audit", "--kind", "denial", "--tool", "terminal")) == 1
    assert [each["failed"] for each in hermes.json("audit", "--tool", "terminal", "--kind", "result")] == [False, True]
    assert (
        len(hermes.json("audit", "CHMOD", "--since", "1h")) == 2 and hermes.json("audit", "--since", "2999-01-01") == []
    )
    kept = [path.read_text() for path in (*hermes.root.glob("audit/*"), *hermes.root.glob("logs/*"))]
    assert len(kept) == 3 and not any(secret in text for text in (*kept, failed.stderr, hermes.run("audit").stdout))


@given(st.text("gh -\n", max_size=9), st.text("gh -\n", max_size=9), st.integers(0, 32), st.booleans())
def test_no_more_of_a_key_shows_than_is_promised_wherever_it_is_cut(before, after, at, keeps_start):
    key = "k9f8e7d6c5b4a3z2y1x0w9v8u7t6s5r4"
    piece = key[:at] if keeps_start else key[at:]
    is_masked = len(piece) > (13 if keeps_start else 7)
    shown = redact(before + piece + after, {key: "K"}, by_shape=True)
    assert shown == before + ("[secret:K]" if is_masked else piece) + after
