import threading

from support.command import wait_until
from support.scripted_model import chunk, events, say

HALF, WHOLE = "The first half ▍", "The first half, and the rest."


def stall_halfway(model):
    """The next reply is cut off and stalls, so that it shows as a draft. It goes on once the event is set."""
    release, replies = threading.Event(), [events(chunk({"content": "The first half, "}), chunk({}, "length"))]
    model.script = lambda request: replies.pop() if replies else release.wait(60) and say("and the rest.")
    return release


def answer_after(model, condition):
    """For what shows only while a turn lasts, such as typing."""
    script = model.script
    model.script = lambda request: wait_until(condition) and script(request)
