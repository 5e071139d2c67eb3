"""An addition that puts recalled text into the request, and never into the record."""

from collections.abc import Callable
from dataclasses import dataclass, field

from course_lib.engine.addition import Addition, Request
from course_lib.engine.extended import Engine, Extended
from course_lib.locks import LockedError
from course_lib.memory.files import MemoryProvider
from course_lib.messages.builders import user
from course_lib.messages.labels import is_request
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.folding import fingerprint
from course_lib.techniques.memory_fence import inject_memory
from course_lib.techniques.truncation import clip_middle

Inject = Callable[[History, str], History]


@dataclass
class Recall(Addition):
    """Asks `provider` once a turn, so that the rounds of a turn share their cached prefix.

    The agent can work without recall. If it fails or cannot fit, the request goes without it, and
    `failures` says why.
    """

    provider: MemoryProvider
    max_chars: int = 2_000
    inject: Inject = inject_memory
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


class Recalling(Extended, Recall):
    """`engine` with `Recall` as one more addition."""

    def __init__(
        self,
        engine: Engine,
        provider: MemoryProvider,
        max_chars: int = 2_000,
        inject: Inject = inject_memory,
    ) -> None:
        Recall.__init__(self, provider, max_chars, inject)
        self.engine = engine

    def parts(self) -> tuple[Engine, Addition]:
        return self.engine, self
