"""Additions: text that goes into one request, and never into the record.

A stage takes text out of the view, and an addition puts text in. The engine leaves room for the
additions first. Here are the task state (chapter 09), the nudge (10) and recall (12).
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from course_lib.locks import LockedError
from course_lib.messages.builders import user
from course_lib.messages.labels import is_request
from course_lib.messages.pairing import leading_instructions, split_groups
from course_lib.messages.read import has_provider_summary, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.folding import NUDGE, NudgePlace, add_nudge, fingerprint
from course_lib.techniques.memory_fence import inject_memory
from course_lib.techniques.truncation import clip_middle

_ACTIONS = ("set_goal", "add_todo", "finish_todo", "add_constraint", "remove")


@dataclass
class Request:
    """The request that is being made.

    `question` is the user's latest message and `turn` its position in the record. `kept` is a dict
    of plain JSON, which the engine keeps for this addition between a conversation's requests.
    `tokens` and `compacted` describe the view, and are set by the time that `add` is called.
    """

    budget: int
    question: Message | None
    turn: int | None
    count: Callable[[Message], int]
    kept: dict[str, Any] = field(default_factory=dict)
    tokens: int = 0  # With what the provider counts and the estimate does not, such as tools.
    compacted: bool = False
    notes: list[str] = field(default_factory=list)


class Addition:
    """Write `room` and `add` in a subclass."""

    # Where there is no room, a required addition raises ContextOverflowError. Others are left out.
    required = False

    def room(self, request: Request) -> int:
        """The most tokens that `add` will put in. It is called before the stages run."""
        raise NotImplementedError

    def add(self, messages: History, request: Request) -> History:
        """A new list with the text put in. The messages that it is given stay as they are."""
        raise NotImplementedError

    def left_out(self, request: Request, why: str) -> None:
        """Called in place of `add`."""
        request.notes.append(why)


@dataclass
class TaskState(Addition):
    """`todo` maps each item to whether it is done. Register `update_task` as a tool.

    As an addition it puts a copy of itself after the system prompt, so every request holds the
    current state word for word. Renewing the copy loses the cache. So while the tool's own result
    shows the state, the copy is renewed only at a compaction, which loses the cache anyway.
    """

    goal: str = ""
    todo: dict[str, bool] = field(default_factory=dict)
    constraints: list[str] = field(default_factory=list)
    max_chars: int = 4_000
    required = True

    def render(self) -> str:
        lines = ["[Task state] Notes kept with update_task."]
        lines.append(f"Goal: {self.goal}")
        lines += [f"[{'x' if done else ' '}] {item}" for item, done in self.todo.items()]
        lines += [f"Constraint: {constraint}" for constraint in self.constraints]
        return "\n".join([*lines, "[End of task state]"])

    def update_task(self, action: str, text: str) -> str:
        """Edit the notes that outlast compaction, and see them as they now stand.

        `action` is set_goal, add_todo, finish_todo, add_constraint or remove. To finish or remove
        an item, give its exact text.
        """
        check_text(action=action, text=text)
        if action not in _ACTIONS:
            raise ValueError(f"action must be one of {', '.join(_ACTIONS)}, got {action!r}")
        if not (text := " ".join(text.split())):  # One line, so that it cannot pose as two items.
            raise ValueError("text is empty")
        new = replace(self, todo=dict(self.todo), constraints=list(self.constraints))
        if action == "set_goal":
            new.goal = text
        elif action == "add_todo" or (action == "finish_todo" and text in new.todo):
            new.todo[text] = action == "finish_todo"
        elif action == "add_constraint":
            new.constraints = list(dict.fromkeys([*new.constraints, text]))
        elif action == "remove" and text in new.todo:
            del new.todo[text]
        elif action == "remove" and text in new.constraints:
            new.constraints.remove(text)
        else:
            raise ValueError(f"{action} found no item {text!r}; give its exact text")
        if (size := len(new.render())) > max(self.max_chars, len(self.render())):
            raise ValueError(
                f"the task state would have {size:,} characters, over its {self.max_chars:,}; "
                "remove an item first"
            )
        self.goal, self.todo, self.constraints = new.goal, new.todo, new.constraints
        return self.render()

    def room(self, request: Request) -> int:
        return max(request.count(user(t)) for t in (request.kept.get("copy", ""), self.render()))

    def add(self, messages: History, request: Request) -> History:
        copy, now = request.kept.get("copy", ""), self.render()
        results = (text_of(m) for m in reversed(messages) if m["role"] == "tool")
        shown = next((text for text in results if text.startswith("[Task state]")), copy)
        if request.compacted or not copy or not shown.startswith(now):
            request.kept["copy"] = copy = now
        place = len(leading_instructions(messages))
        if any(map(has_provider_summary, messages[place : place + 1])):  # It must come first.
            place += len(split_groups(messages[place:])[0])
        return [*messages[:place], user(copy), *messages[place:]]


@dataclass
class Nudge(Addition):
    """From `at` of the budget onwards, each request carries `text`, if `when()` is true.

    `budget` is the engine's own unless you give another.
    """

    at: float = 0.5
    place: NudgePlace = "last message"
    text: str = NUDGE
    when: Callable[[], object] = lambda: True
    budget: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.at <= 1:
            raise ValueError(f"at must be from 0 to 1, got {self.at}")
        add_nudge([], self.text, self.place)  # A wrong place fails now, not halfway through a run.

    def room(self, request: Request) -> int:
        return request.count(user("\n\n" + self._wording(100)))

    def add(self, messages: History, request: Request) -> History:
        budget = max(self.budget or request.budget, 1)
        if request.tokens < self.at * budget or not self.when():
            return messages
        percent = min(100 * request.tokens // budget, 100)
        return add_nudge(messages, self._wording(percent), self.place)

    def _wording(self, percent: int) -> str:
        return self.text.replace("{percent}", str(percent))


class MemoryProvider(Protocol):
    """A store of memories, such as an `Archive` or a vector database."""

    def recall(self, query: str) -> str: ...


@dataclass
class Recall(Addition):
    """Asks `provider` once a turn, so that the rounds of a turn share their cached prefix.

    The agent can work without recall. If it fails or cannot fit, the request goes without it, and
    `failures` says why.
    """

    provider: MemoryProvider
    max_chars: int = 2_000
    inject: Callable[[History, str], History] = inject_memory
    failures: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        check_counts(max_chars=self.max_chars)

    def room(self, request: Request) -> int:
        if request.question is None or not is_request(request.question):
            request.kept.clear()
            return 0
        turn = [request.turn, fingerprint(request.question)]
        if request.kept.get("turn") != turn:
            request.kept.update(turn=turn, recalled="")
            request.kept["recalled"] = self._ask(text_of(request.question), request)
        recalled = request.kept["recalled"]
        return request.count(self.inject([user(".")], recalled)[0]) if recalled else 0

    def add(self, messages: History, request: Request) -> History:
        if not request.question or not request.kept.get("recalled"):
            return messages
        # Another addition may have put a message with the user's role after the question.
        asked = text_of(request.question)
        end = max(i for i, m in enumerate(messages, 1) if is_request(m) and asked in text_of(m))
        return self.inject(messages[:end], request.kept["recalled"]) + messages[end:]

    def left_out(self, request: Request, why: str) -> None:
        super().left_out(request, why)
        self.failures.append(why)
        request.kept["recalled"] = ""  # For the whole turn, so that the prefix stays the same.

    def _ask(self, query: str, request: Request) -> str:
        try:
            recalled = self.provider.recall(query)
            check_text(recalled=recalled)
        except LockedError:
            raise
        except Exception as error:
            self.left_out(request, f"{type(error).__name__}: {error}")
            return ""
        return clip_middle(recalled.strip(), self.max_chars)
