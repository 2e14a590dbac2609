import importlib
import os
from collections.abc import Iterator
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


def discover(package: ModuleType, kind: type[T]) -> Iterator[T]:
    """Every `kind` in a package's own modules, so that adding one means editing no list."""
    for file in sorted(os.listdir(package.__path__[0])):
        if file.endswith(".py") and not file.startswith(("_", ".")):
            module = importlib.import_module(f"{package.__name__}.{file.removesuffix('.py')}")
            yield from (value for value in vars(module).values() if isinstance(value, kind))
