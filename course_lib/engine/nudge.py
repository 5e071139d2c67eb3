"""An addition that tells the model when its context is filling up (chapter 10)."""

from collections.abc import Callable
from dataclasses import dataclass

from course_lib.engine.addition import Addition, Request
from course_lib.messages.builders import user
from course_lib.messages.types import History
from course_lib.techniques.folding import NUDGE, NudgePlace, add_nudge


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
