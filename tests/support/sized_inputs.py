"""Each kind of input that has a limit, at any size. A function gives it to Hermes, and returns what was said."""

import contextlib
import io
import json
import tarfile
import zipfile

from support.command import wait_until
from support.fake_telegram import FakeTelegram
from support.gateway import Gateway, asked, with_bot
from support.ports import free_port
from support.posting import add_variables, request
from support.scripted_model import Raw, call, chunk, events, say

TAKEN = "It was taken."
KB, MB = 1 << 10, 1 << 20
_KEY = "the-key-of-this-profile"


def config_file(hermes, model, size):
    entries = "".join(f"  p{number:07}: Be like ${{HOME}}.\n" for number in range(size // 29))
    return _with_config(hermes, model, f"personalities:\n{entries}")


def env_file(hermes, model, size):
    hermes.write(".env", "".join(f"V{number:07}_DIR=${{HOME:-x}}/a\n" for number in range(size // 26)))
    return _ask(hermes)


def yaml_nesting(hermes, model, levels):
    return _with_config(hermes, model, f"telegram: {{x: {'[' * levels}{']' * levels}}}")


def yaml_nesting_by_aliases(hermes, model, levels):
    lines = "".join(f"  a{level}: &a{level} [*a{level - 1}]\n" for level in range(1, levels))
    return _with_config(hermes, model, f"telegram:\n  a0: &a0 x\n{lines}")


def yaml_aliases(hermes, model, doublings):
    lines = "".join(f"  a{at}: &a{at} [*a{at - 1}, *a{at - 1}]\n" for at in range(1, doublings))
    return _with_config(hermes, model, f"telegram:\n  a0: &a0 x\n{lines}")


def yaml_aliases_of_a_text(hermes, model, count):
    return _with_config(hermes, model, f"telegram:\n  a: &a {'x' * 100 * KB}\n  b: [{'*a,' * count}]")


def variables_that_double(hermes, model, doublings):
    hermes.write(".env", "A_DIR=x\n" + "A_DIR=${A_DIR}${A_DIR}\n" * doublings)
    return _ask(hermes)


def unclosed_variables(hermes, model, size):
    return _with_config(hermes, model, f"telegram: {{a: '{'${a:-' * (size // 5)}'}}")


def skill_file(hermes, model, size):
    hermes.write("skills/big/SKILL.md", f"---\nname: big\ndescription: Big.\n---\n{_prose(size)}")
    return _ask(hermes, "-s", "big")


def piped_input(hermes, model, size):
    with open(hermes.project / "piped", "w+") as file:
        file.write(_prose(min(size, 9 * MB)))
        file.truncate(size)
        file.seek(0)
        return _ask(hermes, stdin=file)


def tool_output(hermes, model, size):
    model.will(call("terminal", command=f"yes A line of output. | head -c {size}"), say(TAKEN))
    return _ask(hermes)


def stream_line(hermes, model, size):
    model.will(events(chunk({"content": _prose(size) + TAKEN}, "stop")))
    return _ask(hermes)


def stream_in_pieces(hermes, model, count):
    model.will(events(*[chunk({"content": "word "})] * count, chunk({"content": TAKEN}, "stop")))
    return _ask(hermes)


def nested_event(hermes, model, levels):
    event = json.dumps(chunk({"content": TAKEN}, "stop", more="NEST")).replace('"NEST"', "[" * levels + "]" * levels)
    model.script = lambda request: Raw(f"data: {event}\n\n".encode())
    hermes.configure(model, agent={"api_max_retries": 1})
    return _ask(hermes)


def nested_arguments(hermes, model, levels):
    reply = call("todo")
    reply["tool_calls"][0]["function"]["arguments"] = f'{{"todos": {"[" * levels}{"]" * levels}}}'
    model.will(reply, say(TAKEN))
    said = _ask(hermes)
    return said if "must be of type" in (error := model.results[-1]["error"]) else error


def archive_size(hermes, model, size):
    """Past 100 MB it only claims that size, as a bomb's header does."""
    with tarfile.open(hermes.project / "big.tar.gz", "w:gz", compresslevel=1) as archive:
        (entry := tarfile.TarInfo("big/workspace/zeros")).size = size
        if size > 100 * MB:
            archive.fileobj.write(entry.tobuf(tarfile.GNU_FORMAT))
        else:
            archive.addfile(entry, io.BytesIO(bytes(size)))
    return _imported(hermes, "big.tar.gz")


def archive_entries(hermes, model, count):
    """Past 100,000 they are one entry, listed again and again."""
    with zipfile.ZipFile(hermes.project / "big.zip", "w") as archive:
        for number in range(count if count <= 100_000 else 1):
            archive.writestr(f"big/workspace/{number // 100}/{number}", "text")
        archive.filelist *= count // len(archive.filelist)
    return _imported(hermes, "big.zip")


def attachment(hermes, model, size):
    with FakeTelegram() as telegram:
        bot = with_bot(hermes, model, telegram)
        with _serving(hermes):
            return asked(bot, "See this.", file=("document", {"file_name": "big.bin"}, bytes(size)))


def messages_in_a_minute(hermes, model, count):
    with FakeTelegram() as telegram:
        bot = with_bot(hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=1,2")
        for number in range(count):
            bot.say(f"Message {number}.", date=60_000)
        with _serving(hermes):
            asked(bot, "Somebody else is still heard.", sender=2)
            wait_until(lambda: f"Message {min(count, 120) - 1}.".encode() in b"".join(e.body for e in model.steps))
            return " ".join(wait_until(lambda: TAKEN in bot.texts() and bot.texts()))


def api_body(hermes, model, size):
    return _posted(hermes, json.dumps({"messages": [{"role": "user", "content": _prose(size)}]}))


def nested_api_body(hermes, model, levels):
    return _posted(hermes, f'{{"messages": [{{"role": "user", "content": "Hi"}}], "x": {"[" * levels}{"]" * levels}}}')


def _prose(size):
    return ("These are some words of a long text.\n" * (size // 37 + 1))[:size]


def _ask(hermes, *flags, **settings):
    done = hermes.run("-z", "Hi", *flags, code=None, **settings)
    return done.stderr if done.returncode else done.stdout


def _with_config(hermes, model, text):
    hermes.write("config.yaml", f"model: {{provider: custom, default: scripted, base_url: '{model.url}'}}\n{text}")
    return _ask(hermes)


def _imported(hermes, name):
    done = hermes.run("profile", "import", name, code=None)
    return done.stderr if done.returncode else TAKEN


@contextlib.contextmanager
def _serving(hermes):
    gateway = Gateway(hermes).start()
    yield
    gateway.stop()


def _posted(hermes, body):
    add_variables(hermes, API_SERVER_KEY=_KEY, API_SERVER_PORT=(port := free_port()))
    with _serving(hermes):
        return request(port, "POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {_KEY}"}).body.decode()
