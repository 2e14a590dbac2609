import os
import shlex
import sys


def hermes_command() -> str:
    """Shell words that start this very installation, whatever is on PATH."""
    for script in (os.path.join(os.path.dirname(sys.executable), "hermes"), os.path.abspath(sys.argv[0])):
        if os.path.basename(script) == "hermes" and os.path.isfile(script):
            return shlex.quote(script)
    return f"{shlex.quote(sys.executable)} -P -m hermes"
