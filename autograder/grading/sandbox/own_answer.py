"""Loading an answer that has passed, to use it in the library's place.

Workers import this, so it may import no check.
"""

import base64
import hashlib
import inspect
import json
import marshal
import shutil
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from tempfile import mkdtemp
from types import ModuleType
from typing import Any, TypedDict, get_type_hints

import course_lib
from autograder.grading.sandbox.namespace import Namespace
from course_lib.locks import LockedError, reroute

Function = Callable[..., Any]


class OwnAnswer(TypedDict):
    """Plain data, so that it can be sent to a worker."""

    assignment: str
    spellings: list[str]
    given: list[str]
    fields: list[str]
    statements: list[str]  # Compiled, in base 64.
    choice: tuple[int, bool]  # For `Namespace.choose`.
    whole: bool  # The statements are a whole notebook's, scratch cells included.
    files: dict[str, str]  # The modules and data beside the notebook, in base 64.


class Helpers(TypedDict):
    """What a worker of the classroom edition has for other exercises' functions, by assignment."""

    answers: dict[str, OwnAnswer]
    recorded: dict[str, dict[str, Any]]  # Results, by `call_key`.


class _ModuleName(str):
    """Passes the test `__name__ == "__main__"`, as a notebook's name does."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in (str(self), "__main__")


def load_answer(answer: OwnAnswer) -> tuple[Function, dict[str, Any]]:
    """The function, called as the library's is, and the global names that it sees."""
    module = ModuleType(_ModuleName(f"your_{answer['spellings'][0]}"))
    sys.modules[str(module.__name__)] = module  # Dataclasses look their module up.
    namespace = Namespace(vars(module), answer["spellings"], answer["given"])
    with ExitStack() as stack:
        if answer["whole"] or answer["files"]:
            folder = _OwnFolder(answer["files"])
            stack.enter_context(folder.entered())
            stack.enter_context(_unseen())
        for statement in answer["statements"]:
            with suppress(Exception):
                exec(marshal.loads(base64.b64decode(statement)), namespace.names)
            namespace.look()
    position, library_helpers = answer["choice"]
    if position >= len(namespace.functions()):
        raise LockedError(answer["assignment"])
    function = namespace.choose(position, library_helpers)
    if answer["files"]:  # It may import its module, or open its data, only when it is called.
        function = folder.entered()(function)
    return _like_the_librarys(answer, function), namespace.names


def write_files(files: dict[str, str], folder: Path) -> None:
    """Write files that are given in base 64, by their path inside the folder."""
    for name, data in files.items():
        with suppress(OSError):  # The answer will say which file it misses.
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(base64.b64decode(data))


class _OwnFolder:
    """A temporary copy of an answer's files. Two answers may each have a `helpers.py`."""

    def __init__(self, files: dict[str, str]) -> None:
        self._path = mkdtemp(prefix="course-answer-")
        weakref.finalize(self, shutil.rmtree, self._path, ignore_errors=True)
        self._names = {name.partition("/")[0].removesuffix(".py") for name in files}
        self._modules: dict[str, ModuleType] = {}
        write_files(files, Path(self._path))

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Work in the folder. Its modules can be imported only meanwhile."""
        before = set(sys.modules)
        sys.modules.update(self._modules)
        sys.path.append(self._path)
        try:
            with chdir(self._path):
                yield
        finally:
            sys.path.remove(self._path)
            for name in sys.modules.keys() - before:
                if name.partition(".")[0] in self._names:
                    self._modules[name] = sys.modules.pop(name)


@contextmanager
def _unseen() -> Iterator[None]:
    """Scratch cells must leave no text or figure in the chapter that loads the answer."""
    from IPython.utils.capture import capture_output

    def figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums() if pyplot else ())

    before = figures()
    with capture_output():
        yield
    for number in figures() - before:
        sys.modules["matplotlib.pyplot"].close(number)


def _like_the_librarys(answer: OwnAnswer, function: Any) -> Function:
    """A learner may rename the parameters and return a plain tuple. A caller need not know."""
    original, fields = getattr(course_lib, answer["spellings"][0]), tuple(answer["fields"])
    signature, result_type = inspect.signature(original), get_type_hints(original)["return"]

    @wraps(original)
    def call(*args: Any, **named: Any) -> Any:
        bound = signature.bind(*args, **named)
        bound.apply_defaults()
        value = function(*bound.args, **bound.kwargs)
        if not fields:
            return value
        value = vars(value) if hasattr(value, "__dict__") and vars(value) else value
        return result_type(*in_field_order(value, getattr(value, "_fields", None), fields))

    return call


def in_field_order(value: Any, names: Any, fields: tuple[str, ...]) -> Any:
    """A dict or a named tuple with the right keys is as good as a tuple."""
    if not fields:
        return value
    if isinstance(names, list | tuple) and isinstance(value, list | tuple):
        by_name = dict(zip(map(str, names), value, strict=False))
        value = by_name if by_name.keys() >= set(fields) else value
    if isinstance(value, dict) and value.keys() >= set(fields):
        return [value[name] for name in fields]
    return value


def call_key(arguments: Sequence[Any]) -> str | None:
    """None if the arguments are not plain data."""
    try:
        return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:24]
    except (TypeError, ValueError):
        return None


def use_helpers(helpers: Helpers) -> None:
    """In a worker of the classroom edition, unlock the other exercises' functions."""
    for assignment in {*helpers["answers"], *helpers["recorded"]}:
        function = getattr(course_lib, assignment.partition("_")[2])
        reroute(function, _helper(assignment, function, helpers))


def _helper(assignment: str, function: Function, helpers: Helpers) -> Function:
    """A recorded result comes first, since it is what the instructor's grader will use."""
    recorded, signature = helpers["recorded"].get(assignment, {}), inspect.signature(function)

    @cache
    def own() -> Function:
        if assignment not in helpers["answers"]:
            raise LockedError(assignment)
        return load_answer(helpers["answers"][assignment])[0]

    def call(*args: Any, **named: Any) -> Any:
        if recorded:
            bound = signature.bind(*args, **named)
            bound.apply_defaults()
            if (key := call_key(list(bound.arguments.values()))) in recorded:
                return json.loads(json.dumps(recorded[key]))  # A copy that is the caller's own.
        return own()(*args, **named)

    return call
