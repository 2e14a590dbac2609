"""From what the user names to an environment."""

import inspect
import os
import sys
import types
from collections.abc import Callable
from pathlib import Path

from hermes.core.errors import HermesError, did_you_mean
from hermes.rl.environment import Environment
from hermes.rl.environments.calls import ToolCalls
from hermes.rl.environments.checked import FromJsonl, Terminal
from hermes.rl.environments.repair import CodeRepair
from hermes.rl.environments.terminal_bench import TerminalBench, task_folders
from hermes.storage.files import read_text

SHIPPED: dict[str, Callable[[], Environment]] = {each.name: each for each in (Terminal, CodeRepair, ToolCalls)}


def find_environment(name: str) -> Environment:
    if shipped := SHIPPED.get(name.lower().replace("_", "-")):
        return shipped()
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not path.exists():
        raise HermesError(
            f"There is no environment '{name}'.{did_you_mean(name, SHIPPED)} Name one of {', '.join(SHIPPED)}, "
            "a JSONL or Python file, or a folder of tasks."
        )
    if not path.is_dir():
        return _from_python(path) if path.suffix.lower() == ".py" else FromJsonl(path, [path])
    if task_folders(path):
        return TerminalBench(path)
    if files := sorted(each for each in path.iterdir() if each.suffix.lower() == ".jsonl"):
        return FromJsonl(path, files)
    raise HermesError(f"{name} holds no tasks: no .jsonl file, and no folder with a task.toml or task.yaml.")


def _from_python(path: Path) -> Environment:
    module = types.ModuleType("hermes_environment")
    module.__file__ = str(path)
    # Dataclasses look their module up. Afterwards nothing may, so that Ray sends the code along with its objects.
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # As for a script, but last, so that nothing there stands in for a package.
    try:
        exec(compile(read_text(path), path, "exec"), vars(module))
        own = [each for each in vars(module).values() if getattr(each, "__module__", "") == module.__name__]
        kinds = [each for each in own if isinstance(each, type) and issubclass(each, Environment)]
        environment = kinds[-1]() if kinds else None
    except Exception as error:
        raise HermesError(
            f"{path} cannot be loaded ({type(error).__name__}: {error}). --verbose shows where."
        ) from error
    finally:
        del sys.modules[module.__name__]
    if environment is None:
        raise HermesError(f"{path} defines no subclass of hermes.Environment. See docs/training.md for one.")
    if type(environment).reward is Environment.reward:
        raise HermesError(f"{path} scores nothing. Give its environment an `async def reward`.")
    for method in ("set_up", "reward"):
        if not inspect.iscoroutinefunction(inspect.unwrap(getattr(environment, method))):
            raise HermesError(f"`{method}` in {path} is no coroutine. Write it with `async def`.")
    for setting in ("toolsets", "hidden"):
        if isinstance(getattr(environment, setting), str | Path):
            raise HermesError(f"`{setting}` in {path} is a single value. Write it as a list.")
    environment.hidden = tuple(Path(os.path.expanduser(each)).absolute() for each in (*environment.hidden, path))
    environment.name = path.stem if environment.name == Environment.name else environment.name
    return environment
