"""An import hook that serves each name in `moved_names.toml` from its old place."""

import sys
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

TABLE: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


class MovedMethod:
    """A method or property of a class that is now a function elsewhere."""

    def __init__(self, target: str) -> None:
        self.target = target

    def __get__(self, instance: object, owner: type) -> Any:
        return resolve_name(self.target).__get__(instance, owner)


class Loader(SourceFileLoader):
    """Runs a module's source, if it still has any, and then adds the names that have left it."""

    moved: dict[str, str]

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        elif self.name in TABLE:
            successor = vars(resolve_name(TABLE[self.name]))
            vars(module).update((name, value) for name, value in successor.items() if name[:2] != "__")
        for name, target in self.moved.items():
            if "." in name:
                owner, _, method = name.partition(".")
                setattr(getattr(module, owner, None) or self.find(owner), method, MovedMethod(target))
        vars(module)["__getattr__"] = self.find

    def find(self, name: str) -> Any:
        """Called on first use, since a name's new home may import its old one."""
        if name not in self.moved:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        return resolve_name(self.moved[name])


class Finder:
    def __init__(self) -> None:
        self.modules: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for old, new in TABLE.items():
            module, _, name = old.partition(":")
            self.modules[module].update({name: new} if name else {})

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        spec.loader = loader = Loader(name, spec.origin or "")
        loader.moved = self.modules[name]
        return spec


sys.meta_path.insert(0, Finder())
