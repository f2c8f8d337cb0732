"""A user's own surrogate or acquisition: a function in a Python file, which runs only when it is first called."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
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

    def __call__(self, *arguments: Any) -> Any:
        function = self._function
        with self.running():
            return function(*arguments)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file.name}:{self.name}: {sentence(cause)}")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around the user's code. It can import its neighbours, and what it prints is no part of a batch."""
        sys.path.insert(0, str(self.file.parent))
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(self.file)]
            cause = sentence(f"{type(error).__name__}: {error}".strip(": \n"))
            raise InputError(f"{self.file.name}:{lines[-1] if lines else self.name}: {cause}") from error
        finally:
            sys.path.remove(str(self.file.parent))

    @cached_property
    def _function(self) -> Any:
        # Under a name of its own, since the file may be called gpytorch.py or random.py.
        module = sys.modules[f"bo_plugin_{self.file.stem}"] = ModuleType(f"bo_plugin_{self.file.stem}")
        module.__file__ = str(self.file)
        with self.running():
            exec(self.code, vars(module))
        if not callable(function := getattr(module, self.name, None)):
            known = [name for name, value in vars(module).items() if callable(value)]
            raise self.error(f"there is no such function. {hint(self.name, known)}")
        return function
