"""How a failed check is shown: the call, the result, what was expected, and code to try it."""

import inspect
import re
import reprlib
from functools import cache, lru_cache
from html import escape
from os.path import commonprefix
from textwrap import fill
from typing import Any

import course_lib
from autograder.cases import Callback, Case, callbacks_in
from course_lib import (
    History,
    Message,
    MessageError,
    assistant,
    call,
    check_messages,
    result,
    system,
    tool_call,
    user,
)
from course_lib.messages.labels import label_of
from course_lib.visuals.html import Html, paragraph
from course_lib.visuals.strip import strip

MAX_DRAWN = 40  # Messages in one picture.
MAX_PASTED = 6_000  # Characters of code to paste.
_WIDTH = 88
_RUN = re.compile(r"(.{1,30}?)\1{9,}", re.DOTALL)
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlist, _brief.maxdict, _brief.maxlevel = 90, 8, 6, 5


def printable(text: str) -> str:
    """Replace the characters that a terminal, an XML parser or a UTF-8 file cannot take."""
    return _UNPRINTABLE.sub("\ufffd", text)


def shorten(value: Any) -> str:
    text = _brief.repr(value)
    if isinstance(value, str) and len(repr(value)) > _brief.maxstring:
        text += f" ({len(value):,} characters)"
    return text if len(text) <= 600 else text[:600] + "…"


def describe_failure(
    function: str, case: Case, why: str, about: str, shown: dict[str, Any], printed: str = ""
) -> Html:
    arguments = [_argument(function, arg, position) for position, arg in enumerate(case.args)]
    parts = [_code(f"{function}({', '.join(_with_names(function, arguments))})")]
    given = {name: arg for name, arg in zip(arguments, case.args, strict=True) if _drawable(arg)}
    as_histories = all(value == [] or _drawable(value) for value in shown.values())
    draw_results = as_histories and any(map(_drawable, [*given.values(), *shown.values()]))

    if given or draw_results:
        # A broken pair matters only to a function that returns a history.
        parts.append(strip(given | shown) if draw_results else strip(given, mark_faults=False))
    for position, arg in enumerate(case.args):
        if _is_list_of_histories(arg):
            parts.append(_code(_histories_by_name(arguments[position], arg)))
    if shown and not draw_results:
        rows = [f"{name:<9} {shorten(value)}" for name, value in shown.items()]
        if hidden := _hidden_difference(shown.get("yours"), shown.get("expected")):
            rows.append(hidden)
        parts.append(_code("\n".join([f"{about}:", *rows] if about else rows)))
    elif about not in ("", "messages"):
        parts.append(paragraph(f"The lower rows show {about}."))
    if "afterwards" in shown:
        before = next(iter(given.values()), None)
        difference = _difference(shown["afterwards"], before, ("now", "before"))
    else:
        difference = _difference(shown.get("yours"), shown.get("expected"), ("yours", "expected"))
    if difference:
        parts.append(_code(difference))
    if why:
        parts.append(paragraph(why))
    if printed.strip():
        parts.append(_code(f"In this call, your function printed:\n{printed.rstrip()}"))
    # A short call with plain arguments is its own code, and stands in the first line.
    if (code := as_code(function, case)) and code != parts[0].text:
        parts.append(_to_paste(code))
    return sum(parts[1:], parts[0])


def _to_paste(code: str) -> Html:
    title = "To run this case, paste this into a new cell below your answer"
    html = f'<details><summary style="cursor:pointer">{title}</summary>{_code(code).html}</details>'
    return Html(html, f"{title}:\n{code}")


def _argument(function: str, arg: Any, position: int) -> str:
    if callbacks_in(arg):
        return callback_names(arg)
    if _is_history(arg):
        return history_name(position) if _drawable(arg) else f"<{len(arg)} messages>"
    return _name(function, arg, position) if _is_list_of_histories(arg) else shorten(arg)


def _with_names(function: str, arguments: list[str]) -> list[str]:
    """Nobody can read a long row of bare numbers, so a long call names its parameters."""
    if not 3 < len(arguments) <= len(names := parameters_of(function)):
        return arguments
    first = next((i for i, text in enumerate(arguments) if not text.isidentifier()), len(arguments))
    named = zip(names[first:], arguments[first:], strict=False)
    return [*arguments[:first], *(f"{name}={text}" for name, text in named)]


def _is_history(value: Any) -> bool:
    try:
        check_messages(value)
    except MessageError:
        return False
    return bool(value)


def _is_list_of_histories(value: Any) -> bool:
    return isinstance(value, list) and any(value) and all(v == [] or _is_history(v) for v in value)


def _histories_by_name(name: str, histories: list[History]) -> str:
    """Equal messages get the same name, so that even a small difference can be seen."""
    distinct: list[Message] = []
    for history in histories:
        for message in history:
            if message not in distinct:
                distinct.append(message)
    if len(distinct) > MAX_DRAWN:
        return f"{name} has {len(histories)} histories, with {len(distinct)} different messages"
    lists = ("[" + ", ".join(f"m{distinct.index(m) + 1}" for m in one) + "]" for one in histories)
    lines = [f"m{n} = {_Writer().write(message)[:600]}" for n, message in enumerate(distinct, 1)]
    return "\n".join([*lines, fill(f"{name} = [{', '.join(lists)}]", _WIDTH, max_lines=12)])


def _hidden_difference(yours: Any, expected: Any) -> str:
    """Where two lists first differ, if they are too long to be shown whole."""
    if not isinstance(yours, list) or not isinstance(expected, list):
        return ""
    if max(len(yours), len(expected)) <= _brief.maxlist:
        return ""
    for position, (mine, wanted) in enumerate(zip(yours, expected, strict=False)):
        if mine != wanted:
            return f"Item [{position}] is {shorten(mine)}, and should be {shorten(wanted)}."
    return f"Yours has {len(yours)} items, and should have {len(expected)}."


def _drawable(value: Any) -> bool:
    return _is_history(value) and len(value) <= MAX_DRAWN and len(repr(value)) < 500_000


def _difference(yours: Any, expected: Any, labels: tuple[str, str], where: str = "") -> str:
    """Point at a difference that the picture cannot show, or that lies deep in a long text."""
    if isinstance(yours, str) and isinstance(expected, str):
        start = len(commonprefix([yours, expected]))
        if not where and max(len(repr(yours)), len(repr(expected))) <= _brief.maxstring:
            return ""
        near = slice(max(start - 25, 0), start + 35)
        return (
            f"{where or 'The text'} differs from character {start:,} on:\n"
            f"{labels[0]:<9} {yours[near]!r} ({len(yours):,} characters in all)\n"
            f"{labels[1]:<9} {expected[near]!r} ({len(expected):,} characters in all)"
        )
    if _is_history(yours) and _is_history(expected):
        if list(map(label_of, yours)) != list(map(label_of, expected)):
            return ""
        for position, (mine, wanted) in enumerate(zip(yours, expected, strict=True)):
            for key in {**wanted, **mine}:
                if key not in mine:
                    return f"messages[{position}] lacks the key {shorten(key)}"
                if key not in wanted:
                    return f"messages[{position}] has the extra key {shorten(key)}"
                if mine[key] != wanted[key]:
                    where = f"messages[{position}][{shorten(key)}]"
                    return _difference(mine[key], wanted[key], labels, where)
    return f"{where} is {shorten(yours)}, and should be {shorten(expected)}" if where else ""


def _code(text: str) -> Html:
    style = "margin:4px 0;padding:0;border:0;white-space:pre-wrap;background:none;color:inherit"
    return Html(f'<pre style="{style}">{escape(text)}</pre>', text)


@lru_cache(maxsize=512)
def as_code(function: str, case: Case) -> str:
    """The case as Python that a student can paste into a cell and run.

    Empty if the code would be too long, or if a Callback has no source.
    """
    sources = {callback.name: callback.source for _, callback in case.callbacks}
    if any(not one.source or one.source != sources[one.name] for _, one in case.callbacks):
        return ""
    writer, lines, arguments = _Writer(), list(sources.values()), []
    for position, arg in enumerate(case.args):
        if len(code := writer.write(arg)) <= 30 or isinstance(arg, str | Callback):
            arguments.append(code)
            continue
        arguments.append(_name(function, arg, position))
        if isinstance(arg, list) and len(code) > _WIDTH:
            code = "[\n" + "".join(f"    {writer.write(item)},\n" for item in arg) + "]"
        lines.append(f"{arguments[-1]} = {code}")
    if writer.builders:
        lines.insert(0, f"from course_lib import {', '.join(sorted(writer.builders))}")
    code = "\n".join([*lines, f"{function}({', '.join(arguments)})"])
    return code if len(code) <= MAX_PASTED else ""


def callback_names(arg: Callback | list[Callback]) -> str:
    return _Writer().write(arg)


def history_name(position: int) -> str:
    return f"history{position + 1 if position else ''}"


@cache
def parameters_of(function: str) -> list[str]:
    known = getattr(course_lib, function, None)
    return list(inspect.signature(known).parameters) if known else []


def _name(function: str, arg: Any, position: int) -> str:
    if isinstance(arg, list) and all(isinstance(item, dict) and "role" in item for item in arg):
        return history_name(position)
    names = parameters_of(function)
    return names[position] if position < len(names) else f"argument{position + 1}"


class _Writer:
    def __init__(self) -> None:
        self.builders: set[str] = set()

    def write(self, value: Any) -> str:
        if isinstance(value, Callback):
            return value.name
        if isinstance(value, str):
            return _string(value)
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.write, value))}]"
        if not isinstance(value, dict):
            return repr(value)
        if shorthand := _shorthand(value):
            self.builders.add(shorthand[0])
            return f"{shorthand[0]}({', '.join(map(self.write, shorthand[1]))})"
        return "{" + ", ".join(f"{key!r}: {self.write(item)}" for key, item in value.items()) + "}"


def _shorthand(message: dict[str, Any]) -> tuple[str, list[Any]] | None:
    """The library's builder and its arguments, if they make exactly this message or call."""
    text, calls = message.get("content"), message.get("tool_calls")
    options: list[tuple[Any, list[Any]]] = [(b, [text]) for b in (system, user, assistant)]
    options.append((result, [message.get("tool_call_id"), text]))
    if isinstance(calls, list) and all(isinstance(one, dict) for one in calls):
        options += [(call, [one.get("id") for one in calls]), (assistant, [text, *calls])]
    if isinstance(function := message.get("function"), dict):
        options.append((tool_call, [message.get("id"), function.get("name")]))
    return next(((b.__name__, args) for b, args in options if b(*args) == message), None)


def _string(text: str) -> str:
    """A long run is written as a product, such as 'x' * 20001."""
    if len(text) <= 60:
        return repr(text)
    pieces, end = [], 0
    # Searching is slow, and a text that has no run for this long is too long to paste anyway.
    while found := _RUN.search(text, end, end + MAX_PASTED):
        unit = found[1]
        run = re.compile(f"(?:{re.escape(unit)})+").match(text, found.start()) or found
        pieces += [repr(text[end : run.start()]), f"{unit!r} * {len(run[0]) // len(unit)}"]
        end = run.end()
    return " + ".join(piece for piece in [*pieces, repr(text[end:])] if piece != "''")
