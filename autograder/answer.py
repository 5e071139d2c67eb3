"""The student's function as a check sees it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NoReturn, Protocol

from autograder.cases import Case
from autograder.feedback import describe_failure, shorten
from course_lib import History, MessageError, check_messages, pairing_errors
from course_lib.visuals.html import Html, paragraph

DEFAULT_SEED = "public"
SHRINKING_CALLS = 40  # For one failure.
Judge = Callable[[Case], None]


@dataclass
class Outcome:
    """What came of one call. `error` completes the sentence "Your function …"."""

    value: Any = None
    error: str = ""
    error_types: list[str] = field(default_factory=list)
    changed_args: Any = None
    calls: list[list[Any]] = field(default_factory=list)
    called: list[str] = field(default_factory=list)  # The Callback that each of `calls` went to.
    printed: str = ""


class Graded(Protocol):
    """What this module needs to know of an `Exercise`."""

    @property
    def function(self) -> str: ...

    @property
    def fields(self) -> tuple[str, ...]: ...


class CheckFailed(Exception):
    """`feedback` may be a function that makes it, since most failures are never shown."""

    def __init__(self, feedback: Html | Callable[[], Html], case: Case | None = None) -> None:
        self._feedback, self.case = feedback, case

    @cached_property
    def feedback(self) -> Html:
        return self._feedback if isinstance(self._feedback, Html) else self._feedback()

    def __str__(self) -> str:
        return self.feedback.text


class Answer:
    """Each method raises CheckFailed at the first case that goes wrong.

    `why` is one or two sentences for the student, on what the case is about. `run_some` is a faster
    `run`: it takes several cases, and gives the outcomes of one or more of the first.
    """

    def __init__(
        self,
        exercise: Graded,
        run: Callable[[Case], Outcome],
        seed: str = DEFAULT_SEED,
        run_some: Callable[[Sequence[Case]], list[Outcome]] | None = None,
    ) -> None:
        self.exercise, self.seed = exercise, seed
        self.figures: dict[str, float] = {}  # What a check measured. It goes into the mark.
        self._run, self._run_some = run, run_some
        self._outcomes: dict[Case, Outcome] = {}

    def outcome(self, case: Case) -> Outcome:
        """What happened, good or bad. This one never raises."""
        if case not in self._outcomes:
            self._outcomes[case] = self._run(case)
        return self._outcomes[case]

    def forget(self, case: Case) -> None:
        """Free the memory of an outcome that no check will look at again."""
        self._outcomes.pop(case, None)

    def result(self, case: Case, field: str | None = None) -> Any:
        """The returned value, or one field of it."""
        outcome, fields = self.outcome(case), self.exercise.fields
        if outcome.error:
            self.fail(case, f"Your function {outcome.error}")
        value = outcome.value
        if value is None and case.expected is not None:
            self.fail(case, "Your function returned None. Does every path end in a `return`?")
        if fields and not (isinstance(value, list) and len(value) == len(fields)):
            self.fail(case, f"It should return ({', '.join(fields)}), and gave {shorten(value)}.")
        return value if field is None else value[fields.index(field)]

    def history(self, case: Case) -> History:
        """The messages that were returned."""
        messages: History = self.result(case, "messages" if self.exercise.fields else None)
        try:
            check_messages(messages)
        except MessageError as error:
            self.fail(case, f"In what you returned, {str(error)[:300]}.")
        return messages

    def each(self, cases: Iterable[Case], judge: Judge) -> None:
        """Let `judge` fail on each case in turn. A generated case that fails is shrunk first."""
        cases = list(cases)
        for position, case in enumerate(cases):
            if self._run_some and case not in self._outcomes:
                waiting = [c for c in dict.fromkeys(cases[position:]) if c not in self._outcomes]
                self._outcomes |= zip(waiting, self._run_some(waiting), strict=False)
            try:
                judge(case)
            except CheckFailed as failure:
                raise self._shrink(case, failure, judge) from None

    def expect(self, cases: Iterable[Case], *fields: str, why: str = "") -> None:
        """Each case gives its expected result or error. With `fields`, only those are compared."""
        names = self.exercise.fields
        compared = [names.index(name) for name in fields or names]

        def judge(case: Case) -> None:
            if case.raises:
                self._expect_error(case, case.raises.__name__, why)
            elif (value := self.result(case)) != case.expected:
                if not compared:
                    self.fail(case, why, yours=value, expected=case.expected)
                for i in compared:
                    if value[i] != case.expected[i]:
                        self.fail(case, why, names[i], yours=value[i], expected=case.expected[i])

        self.each(cases, judge)

    def expect_type(self, cases: Iterable[Case], kind: type, why: str = "") -> None:
        """For what equality cannot tell apart, such as 2 and 2.0."""

        def judge(case: Case) -> None:
            if not isinstance(value := self.result(case), kind):
                problem = f"The result has the type {type(value).__name__}, not {kind.__name__}."
                self.fail(case, f"{problem} {why}".strip(), yours=value, expected=case.expected)

        self.each(cases, judge)

    def expect_paired(self, cases: Iterable[Case]) -> None:
        """No call is parted from a result."""
        has_fields = bool(self.exercise.fields)
        position = self.exercise.fields.index("messages") if has_fields else 0

        def judge(case: Case) -> None:
            expected = case.expected[position] if has_fields else case.expected
            returned = self.result(case, "messages" if has_fields else None)
            if returned != expected and pairing_errors(self.history(case)):
                why = "An API would refuse this request."
                self.fail(case, why, yours=returned, expected=expected)

        self.each(cases, judge)

    def expect_calls(self, cases: Iterable[Case], why: str = "") -> None:
        """The Callback is called as often as expected, with the expected arguments."""

        def judge(case: Case) -> None:
            self.result(case)
            calls = self.outcome(case).calls
            if len(calls) != len(case.calls):
                self.fail(case, why, "number of calls", yours=len(calls), expected=len(case.calls))
            for yours, expected in zip(calls, case.calls, strict=True):
                if yours != expected:
                    if len(yours) == len(expected) == 1:
                        yours, expected = yours[0], expected[0]
                    self.fail(case, why, "what was passed on", yours=yours, expected=expected)

        self.each(cases, judge)

    def expect_input_unchanged(self, cases: Iterable[Case]) -> None:
        def judge(case: Case) -> None:
            if (after := self.outcome(case).changed_args) is not None:
                changed = (a for a, b in zip(after, case.args, strict=False) if a not in (b, None))
                why = "Your function changed what it was given. Build new lists and dicts instead."
                self.fail(case, why, afterwards=next(changed, after))

        self.each(cases, judge)

    def shortens(self, case: Case) -> bool:
        """A low bar for `require_effort`: fewer messages came back, the newest among them."""
        kept, history = self.result(case, "messages"), case.args[0]
        return isinstance(kept, list) and len(kept) < len(history) and history[-1] in kept

    def require_effort(
        self, cases: Sequence[Case], works: Callable[[Case], bool], job: str
    ) -> None:
        """Doing nothing breaks no safety rule. Call this first, so that it earns nothing either.

        `works` should be a low bar, which an honest attempt clears on most of the cases.
        """
        failures: list[CheckFailed | Case] = []
        for number, case in enumerate(cases, 1):
            try:
                failures += [] if works(case) else [case]
            except CheckFailed as failure:
                failures.append(failure)
                if not self.outcome(case).error_types:  # A time limit, say: do not wait again.
                    break
            if 2 * (number - len(failures)) > len(cases):
                return
        if isinstance(failures[0], CheckFailed):
            raise failures[0]
        why = f"This rule earns its points only once your function {job}."
        self.fail(failures[0], why, yours=self.outcome(failures[0]).value)

    def fail(self, case: Case, why: str, about: str = "", **shown: Any) -> NoReturn:
        """Fail with the call, then each of `shown` (such as yours= and expected=), then `why`."""
        printed = self._outcomes[case].printed if case in self._outcomes else ""
        describe = partial(describe_failure, self.exercise.function, case, why, about)

        def feedback() -> Html:
            try:
                return describe(shown, printed)
            except Exception:  # The student's value may be anything, and must not stop a batch.
                return describe({}, printed) + paragraph("What you returned could not be shown.")

        raise CheckFailed(feedback, case)

    def _shrink(self, case: Case, failure: CheckFailed, judge: Judge) -> CheckFailed:
        """Move to a simpler case for as long as one fails too."""
        simpler = case.simpler()
        for _ in range(SHRINKING_CALLS):
            if self._lost(case) or (following := next(simpler, None)) is None:
                break
            try:
                judge(case := following)
            except CheckFailed as smaller:
                if not self._lost(case):
                    failure, simpler = smaller, case.simpler()
        return failure

    def _lost(self, case: Case) -> bool:
        """A time limit, say. Another call like it would be slow too."""
        outcome = self.outcome(case)
        return bool(outcome.error) and not outcome.error_types

    def _expect_error(self, case: Case, name: str, why: str) -> None:
        outcome = self.outcome(case)
        if name not in outcome.error_types:
            happened = outcome.error or f"returned {shorten(outcome.value)}"
            self.fail(case, f"This should raise {name}. Your function {happened}\n{why}".strip())
