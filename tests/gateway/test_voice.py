import asyncio
import email
import json
import subprocess
import threading
from typing import get_args

import pytest
from openai.types import AudioModel

from hermes.core import limits
from hermes.core.config.voice import SpeechService
from hermes.core.errors import HermesError
from hermes.profiles import extras
from hermes.voice.remote import model_for
from support.command import wait_until
from support.counterparts.matrix import Matrix
from support.counterparts.whatsapp import WhatsApp
from support.examples import TOP
from support.gateway import asked, echo, last_words, with_bot
from support.scripted_model import call, say
from support.site import Reply, Site

SPEECH = TOP / ".cache/speech"
LOCAL = {"stt": {"local": str(SPEECH / "whisper-tiny")}, "tts": {"piper": str(SPEECH / "voice.onnx")}}
# The first and last page's headers, of two seconds.
OPUS = b"OggS".ljust(28, b"\0") + b"OpusHead\1\1" + b"OggS\0\4" + (96_000).to_bytes(8, "little")


def note(data=OPUS):
    return "voice", {"duration": 2}, data


def voices(bot):
    return [each for each in bot.sent if "voice" in each.fields]


@pytest.fixture
def provider():
    with Site() as site:
        site.pages["/v1/audio/transcriptions"] = Reply('{"text": " /new is not meant "}')
        site.pages["/v1/audio/speech"] = Reply(OPUS)
        service = {"provider": "openai", "openai": {"base_url": f"{site.url}/v1"}}
        site.settings = {"stt": service | {"language": "de-DE"}, "tts": service}
        site.keyless = service["openai"] | {"api_key": "none"}
        yield site


def test_a_provider_hears_and_speaks_and_neither_a_kill_nor_a_failure_loses_the_note(
    hermes, model, telegram, gateway, provider
):
    env = "TELEGRAM_ALLOWED_USERS=1\nVOICE_TOOLS_OPENAI_KEY=sk-for-voice"
    bot = with_bot(hermes, model, telegram, env=env, voice={"auto_tts": True}, **provider.settings)
    model.script, path, released = echo, "/v1/audio/transcriptions", threading.Event()
    heard, provider.pages[path] = provider.pages[path], lambda request: released.wait(30) and Reply()
    gateway.start()
    bot.say(file=note())
    wait_until(lambda: provider.requests)
    gateway.kill()
    provider.pages[path] = heard
    released.set()
    gateway.start()
    (answer,) = wait_until(lambda: voices(bot))
    assert bot.texts()[0].startswith("echo [Voice note, transcribed] /new is not meant\n[Attached:")
    assert answer.file[1] == OPUS and int(answer.fields["duration"]) == 2
    upload = provider.requests[1]
    form = email.message_from_bytes(f"content-type: {upload.headers['content-type']}\n\n".encode() + upload.body)
    fields = {each.get_param("name", header="content-disposition"): each for each in form.get_payload()}
    assert [each.get_payload(decode=True) for each in fields.values()] == [b"whisper-1", b"de", OPUS]
    assert list(fields) == ["model", "language", "file"] and fields["file"].get_filename() == "voice.ogg"
    assert {each.headers["authorization"] for each in provider.requests} == {"Bearer sk-for-voice"}

    assert asked(bot, "typed") == "echo typed"
    model.will(call("text_to_speech", text="**Hello** there\n```\ncode\n```"), say("Said."))
    assert asked(bot, "say hello") == "Said."
    wait_until(lambda: len(voices(bot)) == 2)
    spoken = [json.loads(each.body) for each in provider.requests[2:]]
    assert len(spoken) == 2 and (spoken[1]["input"], spoken[1]["response_format"]) == ("Hello there", "opus")

    model.script = echo
    provider.pages[path] = provider.pages["/v1/audio/speech"] = Reply("Wrong key sk-for-voice", status=401)
    problem = asked(bot, "listen", file=note())
    assert "could not be transcribed" in problem and "401" in problem and "sk-for" not in problem
    wait_until(lambda: "could not be spoken" in bot.texts()[-1])
    assert "could not be transcribed" in (told := last_words(model.steps[-1].request)) and "voice.ogg]" in told


@pytest.mark.parametrize(
    "kind", [WhatsApp, pytest.param(Matrix, marks=[pytest.mark.real, pytest.mark.xdist_group("matrix")])]
)
def test_other_platforms_get_a_voice_note_too(kind, meet, hermes, model, gateway, provider):
    chat = meet(kind).owner
    for key in ("stt", "tts"):
        hermes.run("config", "set", key, json.dumps(provider.settings[key] | {"openai": provider.keyless}))
    model.will(call("text_to_speech", text="Hello"), say("Here."))
    gateway.start()
    chat.say("", ("note.wav", b"RIFF"))
    assert [data for _, data in wait_until(chat.files)] == [OPUS] and "is not meant" in str(model.steps[0].request)
    if kind is WhatsApp:
        assert any(each.get("audio", {}).get("voice") for each in chat.person.got)
    else:
        assert any("org.matrix.msc3245.voice" in each and each["info"]["duration"] == 2000 for each in chat.messages())


def test_the_usual_model_is_asked_as_openais_sdk_says(hermes, model, telegram, gateway, provider):
    usual = model_for("openai", SpeechService())
    assert usual in get_args(AudioModel)
    stt = provider.settings["stt"] | {"openai": provider.keyless | {"model": usual}}
    with_bot(hermes, model, telegram, stt=stt).say(file=note())
    gateway.start()
    body = wait_until(lambda: provider.requests)[0].body
    assert b'name="languages[]"\r\n\r\nde\r\n' in body and b'name="language"' not in body


def test_a_named_profile_does_not_speak_with_the_shells_key(hermes, model, agent, provider):
    hermes.configure(model, "work", **provider.settings)
    agent.profile, agent.env = "work", {"OPENAI_API_KEY": "sk-shell", "VOICE_TOOLS_OPENAI_KEY": "sk-shell"}
    assert "needs a key" in agent.call("text_to_speech", text="Hello")["error"] and not provider.requests


def test_what_is_missing_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(extras._EXTRAS, "absent", ("no_such_module", "some-package>=1"))
    assert "install" in (said := extras.why_not_installed("absent")) and "'some-package>=1'" in said


@pytest.mark.real
def test_whisper_hears_a_voice_note_and_piper_answers_it(hermes, model, telegram, gateway, tmp_path):
    from hermes.voice.audio import decode, encode

    subprocess.run(
        ["espeak-ng", "-s", "140", "-w", tmp_path / "said.wav", "What is the capital of France?"], check=True
    )
    sound = encode(decode((tmp_path / "said.wav").read_bytes(), 24_000), 24_000, "ogg")
    del hermes.env["ESPEAK_PATH"]
    bot = with_bot(hermes, model, telegram, voice={"auto_tts": True}, **LOCAL)
    model.will(say("The answer is **Paris**, of course. Have a good day!"), say("Thanks."), say("Pardon?"))
    gateway.start()
    assert "Paris" in asked(bot, "", file=note(sound))
    assert "capital of france" in last_words(model.steps[0].request).lower()
    answer = wait_until(lambda: voices(bot))[0]
    assert 2 <= int(answer.fields["duration"]) <= 8
    asked(bot, "", file=note(answer.file[1]))
    assert "have a good day" in last_words(model.steps[1].request).lower()
    assert "No words" in asked(bot, "", file=note(encode(decode(sound, 8000) * 0, 8000, "mp3")))


@pytest.mark.real
def test_sound_files_good_and_bad(hermes, model, agent, project, monkeypatch):
    from hermes.voice import local
    from hermes.voice.audio import decode

    hermes.configure(model, **LOCAL)
    agent.env = {"ESPEAK_PATH": ""}
    for name, start in (("a.wav", b"RIFF"), ("b/c.MP3", b"ID3")):
        assert agent.call("text_to_speech", text="-w --help 你好", output_path=name)["success"]
        data = (project / name).read_bytes()
        assert data.startswith(start) and len(decode(data, 8000)) > 4000
    for arguments, reason in (
        ({"text": "a" * 4001}, "limit"),
        ({"text": "... https://example.com"}, "no words"),
        ({"text": "Hi", "output_path": "a.txt"}, ".ogg"),
        ({"text": "Hi", "output_path": "~/.hermes/a.ogg"}, "solation"),
    ):
        assert reason in agent.call("text_to_speech", **arguments)["error"]
    for bad in (b"", OPUS, b"junk" * 999, f"ffconcat version 1.0\nfile {project}/a.wav\n".encode()):
        with pytest.raises(HermesError, match="damaged"):
            decode(bad, 8000)
    with pytest.raises(HermesError, match=r"stt\.local\.model"):
        asyncio.run(local.transcribe(str(project), data, ""))
    monkeypatch.setattr(limits, "HEARD_SECONDS", 0)
    with pytest.raises(HermesError, match="limit"):
        decode(data, 8000)
