"""IPython, as a worker runs a notebook in it: no shell line runs, and nothing is drawn."""

import ast
import asyncio
import sys
import time
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, Protocol

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.core.magics.script import ScriptMagics
from IPython.utils.text import SList
from traitlets.config import Config

_PLOTTING = ("matplotlib", "matplotlib.pyplot")
_ONLY_DRAWS = "axhline axvline bar grid legend plot scatter show tight_layout title xlabel ylabel"


class _Compiler(CachingCompiler):
    number = 0

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"cell {self.number}"


class _Loop(asyncio.BaseEventLoop):
    """For `await` in a cell. The usual loop needs a socket, which a worker may not open."""

    _selector = SimpleNamespace(select=lambda seconds: time.sleep(min(seconds or 0, 0.01)))

    def _process_events(self, events: object) -> None: ...

    def _write_to_self(self) -> None: ...


class Watcher(Protocol):
    """Is asked before each top-level statement, and told after it."""

    def before(self, line: int) -> bool:
        """False to pass the statement over."""

    def after(self, error: BaseException | None, ran: bool) -> bool:
        """False to end the cell."""


class Shell(InteractiveShell):
    watcher: Watcher | None = None

    def run_watched(self, source: str, number: int, watcher: Watcher) -> None:
        _Compiler.number, self.watcher = number, watcher
        self.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]

    async def run_ast_nodes(
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: Any = "last_expr",
        compiler: Any = compile,
        result: Any = None,
    ) -> Any:
        watcher, self.watcher = self.watcher, None  # A magic may run a cell inside this one.
        if watcher is None:
            return await super().run_ast_nodes(nodelist, cell_name, interactivity, compiler, result)
        for node in nodelist:
            outcome = ExecutionResult(result.info)
            if ran := watcher.before(node.lineno):
                shown = interactivity if node is nodelist[-1] else "none"
                await super().run_ast_nodes([node], cell_name, shown, compiler, outcome)
            error = outcome.error_before_exec or outcome.error_in_exec
            if not watcher.after(error, ran):
                return True
        return False

    def transform_cell(self, raw_cell: str) -> str:
        """IPython drops blank lines at the start, which would shift an error's line."""
        blank_lines = raw_cell[: len(raw_cell) - len(raw_cell.lstrip())].count("\n")
        python: str = super().transform_cell(raw_cell)  # type: ignore[no-untyped-call]
        return "\n" * blank_lines + python

    def getoutput(self, *_: Any, **__: Any) -> SList:
        return SList()

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"


def _nothing(*_: Any, **__: Any) -> None: ...


@cache
def the_shell() -> Shell:
    """Made once, before workers are forked. It becomes the module `__main__`."""
    config = Config({"HistoryManager": {"enabled": False}})
    shell: Shell = Shell.instance(config=config, compiler_class=_Compiler)
    shell.loop_runner = lambda cell: _Loop().run_until_complete(cell)
    for name in ("system", "ask_exit", "enable_gui", "showtraceback", "showsyntaxerror"):
        setattr(shell, name, _nothing)
    shell.InteractiveTB.set_mode("Minimal")  # The history keeps tracebacks, which are slow to make.
    for name in ("script", *ScriptMagics(shell).script_magics):
        shell.register_magic_function(_nothing, "cell", name)
    # Loading %time later would bring the real %timeit back with it.
    shell.find_line_magic("time")  # type: ignore[no-untyped-call]
    shell.register_magic_function(_nothing, "line_cell", "timeit")
    return shell


class _NotYetImported(ModuleType):
    """Stands in for a module of matplotlib until a notebook asks it for more than drawing."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__path__", "__version__", "__all__"):
            raise AttributeError(name)  # Tools such as `inspect` ask every module for these.
        for module in _PLOTTING:
            if isinstance(sys.modules.get(module), _NotYetImported):
                del sys.modules[module]
        __import__(self.__name__)
        return getattr(sys.modules[self.__name__], name)


def put_off_plotting() -> None:
    """Importing matplotlib takes as long as grading 30 notebooks, and no one sees the picture."""
    package, pyplot = map(_NotYetImported, _PLOTTING)
    vars(package)["pyplot"] = pyplot
    vars(pyplot).update(dict.fromkeys(_ONLY_DRAWS.split(), _nothing))
    sys.modules.update({module.__name__: module for module in (package, pyplot)})


def stand_in_for_the_course() -> None:
    """A notebook imports `check` and the like. While it is graded they do nothing."""
    module = sys.modules["autograder.notebook"] = ModuleType("autograder.notebook")
    names = ["check", "hidden_checks", "hint", "solution"]
    vars(module).update(dict.fromkeys(names, _nothing), __all__=names)
    vars(sys.modules["autograder"])["notebook"] = module
