"""`hermes profile list` with 1,000 profiles. Usage: scripts/benchmark many_profiles"""

import statistics
import sys
import tempfile
from pathlib import Path

from hermes.profiles.account import current_account
from hermes.profiles.wrappers import wrapper_folder, write_wrapper
from side_by_side import Agent

# About as long as a config.yaml in which every default has been written out.
CONFIG = "model:\n  provider: openrouter\n  default: some/model\n" + "".join(f"key{n}:\n  a: {n}\n" for n in range(250))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        agent = Agent(str(Path(sys.executable).with_name("hermes")), Path(scratch), "http://127.0.0.1/v1")
        account = current_account({"HOME": scratch})
        for name in (f"client{number}" for number in range(1000)):
            account.profile_home(name).mkdir(parents=True)
            (account.profile_home(name) / "config.yaml").write_text(CONFIG)
            (account.profile_home(name) / "profile.yaml").write_text(f"description: Work for {name}\n")
            write_wrapper(account, wrapper_folder(account) / name, name)
        seconds = statistics.median(agent.run("profile", "list", expect="client999").seconds for _ in range(7))
        print(f"{seconds * 1000:.0f} ms")


if __name__ == "__main__":
    main()
