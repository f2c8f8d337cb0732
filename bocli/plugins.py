"""A user's own surrogate or acquisition: a function in a Python file, which runs only when it is first called."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from bocli.errors import InputError
from bocli.words import hint, sentence


@dataclass(frozen=True)
class Plugin:
    file: Path
    name: str
    code: CodeType
    neighbours: tuple[object, ...]  # the names, sizes and times of the files beside it, so that an edit is noticed
    _imported: dict[str, ModuleType] = field(default_factory=dict, compare=False)

    def __call__(self, *arguments: Any) -> Any:
        function = self._function
        with self.running():
            return function(*arguments)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file.name}:{self.name}: {sentence(cause)}")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around the user's code. What it prints is no part of a batch.

        It can import its neighbours, which are modules only meanwhile, since another campaign's may have their names.
        """
        sys.path.insert(0, str(self.file.parent))
        sys.modules.update(self._imported)
        count = len(sys.modules)
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = [
                at for at in traceback.extract_tb(error.__traceback__) if Path(at.filename).parent == self.file.parent
            ]
            where = (
                f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else f"{self.file.name}:{self.name}"
            )
            raise InputError(f"{where}: {sentence(f'{type(error).__name__}: {error}'.strip(': '))}") from error
        finally:
            sys.path.remove(str(self.file.parent))
            for name, module in list(sys.modules.items())[count:] if len(sys.modules) > count else ():
                stem = self.file.parent.joinpath(*name.split("."))
                if getattr(module, "__dict__", {}).get("__file__") in (f"{stem}.py", str(stem / "__init__.py")):
                    self._imported[name] = module
            for name in self._imported:
                sys.modules.pop(name, None)

    @cached_property
    def _function(self) -> Any:
        # Under a name of its own, since the file may be called gpytorch.py or random.py.
        module = sys.modules[f"bo_plugin_{self.file.stem}"] = ModuleType(f"bo_plugin_{self.file.stem}")
        module.__file__ = str(self.file)
        with self.running():
            exec(self.code, vars(module))
        if not callable(function := getattr(module, self.name, None)):
            known = [
                name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
            ]
            raise self.error(f"there is no such function. {hint(self.name, known)}")
        return function
