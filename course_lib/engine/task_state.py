"""What must not drift, kept outside the history where no summary can reword it (chapter 09)."""

from dataclasses import dataclass, field, replace

from course_lib.engine.addition import Addition, Request
from course_lib.engine.extended import Engine, Extended
from course_lib.messages.builders import user
from course_lib.messages.pairing import leading_instructions, split_groups
from course_lib.messages.read import has_provider_summary, text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_text

_ACTIONS = ("set_goal", "add_todo", "finish_todo", "add_constraint", "remove")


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


class WithTaskState(Extended):
    """`engine` with `state` as one more addition."""

    def __init__(self, engine: Engine, state: TaskState) -> None:
        self.engine, self.state = engine, state

    def parts(self) -> tuple[Engine, Addition]:
        return self.engine, self.state
