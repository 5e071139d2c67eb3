"""The only process that runs a student's code. It speaks one line of JSON at a time.

The grader trusts nothing that comes out of here. An answer can take this process over, and all it
gains is the right to reply to calls, which it had already.
"""

import base64
import builtins
import io
import json
import marshal
import operator
import os
import random
import sys
import threading
from collections import deque
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from autograder.grading.sandbox import limits
from autograder.grading.sandbox.namespace import Namespace
from autograder.grading.sandbox.own_answer import use_helpers, write_files
from autograder.grading.sandbox.plain import describe, error_from_json, plain
from autograder.grading.sandbox.shell import put_off_plotting, stand_in_for_the_course, the_shell
from autograder.grading.sandbox.tripwire import Tripwire

Json = dict[str, Any]


class Worker:
    """Takes a setup, then statements or cells, then the choice of a function, then calls."""

    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.requests, self.replies = requests, replies
        self.waiting: deque[bytes] = deque()  # Calls that arrived while `ask` waited for a reply.
        self.encode = json.JSONEncoder(default=_as_json, separators=(",", ":")).encode
        self.decode = json.JSONDecoder().decode
        self.output = sys.stdout = sys.stderr = _Output(self.send)

    def serve(self) -> None:
        self.set_up(self.receive())
        while line := self.waiting.popleft() if self.waiting else self.requests.readline():
            text = line.decode()
            try:
                reply = self.handle(self.decode(text), text)
            except BaseException as error:
                reply = describe(error)
            self.send(reply)

    def set_up(self, setup: Json) -> None:
        random.seed(0)
        if setup["helpers"]:
            use_helpers(setup["helpers"])
        self.namespace = Namespace(the_shell().user_ns, setup["spellings"], setup["given"])
        forbidden = {}
        for path in (setup["spellings"][0], *setup["forbidden"]):
            module, _, name = f"course_lib.{path}".rpartition(".")
            forbidden[name] = getattr(import_module(module), name, None)
        self.tripwire = Tripwire(forbidden, self.report_borrowing, setup["lend"])
        if setup["whole"]:
            stand_in_for_the_course()
            put_off_plotting()
        write_files(setup["files"], Path())
        sys.path.append(os.curdir)  # For a module that was handed in, or that `%%writefile` makes.
        self.announce_imports()

    def handle(self, request: Json, text: str) -> Json:
        if "args" in request:
            return self.call(request, self.decode(text)["args"])
        if "statement" in request:
            try:
                exec(marshal.loads(base64.b64decode(request["statement"])), self.namespace.names)
            finally:
                self.namespace.look()
        elif "cell" in request:
            the_shell().run_watched(request["source"], request["cell"], _CellWatcher(self, request))
        elif "choose" in request:
            self.tripwire.close()
            count, own_helpers = len(self.namespace.functions()), self.namespace.has_own_helpers()
            if count:
                self.function = self.namespace.choose(*request["choose"])
            return {"functions": count, "own_helpers": own_helpers}
        return {}

    def call(self, request: Json, before: list[Any]) -> Json:
        arguments = request["args"]
        for number, (*path, last) in enumerate(request["callbacks"]):
            callback = _Callback(self, number)
            for root in (arguments, before):
                reduce(operator.getitem, path, root)[last] = callback
        self.output.room = limits.PRINTED
        value = self.function(*arguments)
        reply = {"value": value}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            reply["fields"] = value._fields
        if arguments != before:
            reply["changed"] = arguments
        return reply

    def announce_imports(self) -> None:
        """Tell the grader when a new module starts and ends loading. That has its own clock."""
        real_import, busy = builtins.__import__, False

        def announcing(name: str, *args: Any, **named: Any) -> Any:
            nonlocal busy
            if busy or name in sys.modules or threading.current_thread() is not main_thread:
                return real_import(name, *args, **named)
            busy = True
            self.ask({"importing": name or "a module"})
            try:
                return real_import(name, *args, **named)
            finally:
                self.ask({"importing": ""})
                busy = False

        main_thread = threading.current_thread()
        builtins.__import__ = announcing

    def report_borrowing(self, name: str) -> NoReturn:
        self.send({"borrowed": name})
        os._exit(0)

    def ask(self, request: Json) -> Any:
        self.send(request)
        return self.receive()

    def send(self, reply: Json) -> None:
        try:
            line = self.encode(reply)
        except BaseException as error:
            line = self.encode({"error": f"gave something that is not plain data ({error})"})
        self.replies.write(line.encode() + b"\n")
        self.replies.flush()

    def receive(self) -> Any:
        while (line := self.requests.readline()).startswith(b'{"args":'):
            self.waiting.append(line)
        return self.decode(line.decode())


class _CellWatcher:
    """Tells the grader how far a cell has come, so that it knows which statement did not end."""

    def __init__(self, worker: Worker, request: Json) -> None:
        self._worker, self._request, self._position = worker, request, -1

    def before(self, line: int) -> bool:
        self._position += 1
        self._worker.send({"at": self._position, "line": line})
        return self._position not in self._request["stopped"]

    def after(self, error: BaseException | None, ran: bool) -> bool:
        self._worker.namespace.look()
        if ran and error is None:
            return True
        # What the sandbox refused would have worked in the student's kernel.
        goes_on = self._request["keep_going"] or isinstance(error, PermissionError)
        self._worker.send({"goes_on": goes_on, **(describe(error) if error else {})})
        return bool(goes_on)


class _Callback:
    """Stands in for an argument such as `summarize`, which runs in the grader."""

    __name__ = "call_back"

    def __init__(self, worker: Worker, number: int) -> None:
        self._worker, self._number = worker, number

    def __call__(self, *args: Any, **named: Any) -> Any:
        reply = self._worker.ask({"callback": self._number, "args": [*args, *named.values()]})
        if "error" in reply:
            error = error_from_json(reply["error"])
            vars(error)["raised_by_a_check"] = True
            raise error
        return reply["value"]

    def __deepcopy__(self, _: object) -> "_Callback":
        return self  # As for any function.


class _Output(io.TextIOBase):
    """Sends on what is printed at once, so that it arrives even if the call never returns."""

    encoding = "utf-8"

    def __init__(self, send: Callable[[Json], None]) -> None:
        self.room, self._send = 0, send

    def write(self, text: str) -> int:
        if self.room > 0 and text:
            cut = "\n[the rest is left out]" if len(text) >= self.room else ""
            self._send({"printed": text[: self.room] + cut})
            self.room -= len(text)
        return len(text)


def _as_json(value: Any) -> Any:
    return None if isinstance(value, _Callback) else plain(value)


def serve(requests: int, replies: int) -> NoReturn:
    """Serve on two file descriptors. The standard streams lead nowhere, so input() finds EOF."""
    try:
        worker = Worker(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))
        worker.serve()
    finally:
        os._exit(0)


def serve_standard_streams() -> NoReturn:
    """The entry point where there is no fork."""
    requests, replies = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    the_shell()
    os.write(replies, b"ready\n")
    serve(requests, replies)
