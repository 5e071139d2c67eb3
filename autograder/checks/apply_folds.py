"""Exercise 10: applying folds."""

from autograder.answer import Answer
from autograder.cases import Case
from autograder.exercise import Checks, Exercise
from course_lib import assistant, call, result, user
from course_lib.techniques.folding import make_fold

checks = Checks()
exercise = Exercise(
    "10_apply_folds",
    minutes=30,
    given=("Fold", "FoldResult", "History", "check_folds", "check_messages", "fingerprint"),
    fields=("messages", "lapsed"),
    checks=checks,
    hints=(
        "Work in two steps. First decide which folds to use, and look only at the history as "
        "it was given. Then build the view.",
        "Go through the folds backwards, and remember the ranges that you have accepted. Test "
        "the range first: a slice accepts a bad range silently, and an index raises an error. "
        "Each replacement makes the list shorter, which moves every message after it.",
        "Follow these steps.\n"
        "1. Go through the folds from last to first. Accept a fold if it passes steps 2 to 5. "
        "Otherwise add its position in `folds` to `lapsed`.\n"
        "2. 0 <= start < end <= len(messages).\n"
        "3. The message at `start` is not a result. The message at `end`, if there is one, is "
        "not a result.\n"
        "4. For every fold accepted so far, this one ends at or before its start, or starts at "
        "or after its end.\n"
        "5. The list of fingerprints of messages[start:end] equals the fold's list.\n"
        "6. Copy the history. Replace each accepted range with the message of rule 5, beginning "
        "with the largest `start`. Return the copy and the sorted `lapsed`.",
    ),
)

RECORD = [user("Go."), call("a"), result("a", "May"), call("a"), result("a"), assistant("Done.")]
FIRST, SECOND = make_fold(RECORD, 1, 3, "One."), make_fold(RECORD, 3, 5, "Two.")
BOTH = make_fold(RECORD, 1, 5, "Both.")
ONE, TWO = user("[Compacted]\n\nOne."), user("[Compacted]\n\nTwo.")
EDITED = [*RECORD[:2], result("a", "June"), *RECORD[3:]]

PLAIN = [
    Case(RECORD, [FIRST], expected=([RECORD[0], ONE, *RECORD[3:]], [])),
    Case(RECORD, [FIRST, SECOND], expected=([RECORD[0], ONE, TWO, RECORD[5]], [])),
    Case(RECORD, [SECOND, FIRST], expected=([RECORD[0], ONE, TWO, RECORD[5]], [])),
]
STALE = [
    Case(EDITED, [FIRST, SECOND], expected=([*EDITED[:3], TWO, RECORD[5]], [0])),
    Case(RECORD[:3], [FIRST, SECOND], expected=([RECORD[0], ONE], [1])),
]
CUT_IN_A_GROUP = [
    Case(RECORD, [make_fold(RECORD, start, end, "Cut.")], expected=(RECORD, [0]))
    for start, end in ((1, 4), (2, 5))
]
PARALLEL = [call("a", "b"), result("a"), result("b")]
CUT_IN_A_GROUP.append(Case(PARALLEL, [make_fold(PARALLEL, 0, 2, "Cut.")], expected=(PARALLEL, [0])))
OVERLAPPING = [
    Case(
        RECORD, [FIRST, BOTH], expected=([RECORD[0], user("[Compacted]\n\nBoth."), RECORD[5]], [0])
    ),
    Case(RECORD, [BOTH, FIRST], expected=([RECORD[0], ONE, *RECORD[3:]], [0])),
]
LAST = make_fold(RECORD, 5, 6, " End.\n")
EXACT = [
    Case(
        RECORD,
        [LAST, make_fold(RECORD, 0, 1, "")],
        expected=([user("[Compacted]\n\n"), *RECORD[1:5], user("[Compacted]\n\n End.\n")], []),
    )
]
BAD_RANGES = [
    Case(RECORD, [{**LAST, **change}], expected=(RECORD, [0]))
    for change in ({"end": 7}, {"start": -1}, {"end": 5, "fingerprints": []})
]
BAD_PRINTS = [
    Case(RECORD, [{**FIRST, "fingerprints": prints}], expected=(RECORD, [0]))
    for prints in (FIRST["fingerprints"][:1], FIRST["fingerprints"][::-1])
]
KEPT_OUT = [
    Case(EDITED, [SECOND, FIRST, BOTH], expected=([*EDITED[:3], TWO, RECORD[5]], [1, 2])),
    Case(RECORD, [FIRST, FIRST], expected=([RECORD[0], ONE, *RECORD[3:]], [0])),
    Case(
        RECORD,
        [make_fold(RECORD, 0, 6, "All."), FIRST],
        expected=([RECORD[0], ONE, *RECORD[3:]], [0]),
    ),
]


@checks.rule(0.5, "replaces each range with its summary")
def plain(answer: Answer) -> None:
    why = (
        "A fold becomes one user message: '[Compacted]', two newlines, and its summary. Its "
        "range counts positions in the history as it was given, whatever the order of the folds. "
        "Nothing lapses here."
    )
    answer.expect(PLAIN, why=why)
    answer.expect(EXACT, why="A fold may reach either end. Use its summary exactly as it is.")
    answer.expect_input_unchanged(PLAIN)


@checks.rule(0.5, "does not use a fold whose range or messages are wrong")
def stale(answer: Answer) -> None:
    why = "One fold's messages were edited or removed. It lapses, and the other is still used."
    answer.expect(STALE, why=why)
    answer.expect(BAD_RANGES, why="A range must be inside the history, and not empty (rule 1).")
    answer.expect(BAD_PRINTS, why="There must be as many fingerprints, in the same order.")


@checks.rule(0.5, "does not use a fold that cuts a group")
def cuts(answer: Answer) -> None:
    answer.expect_paired(CUT_IN_A_GROUP)
    answer.expect(CUT_IN_A_GROUP, why="Such a fold lapses. Do not move its range.")


@checks.rule(0.5, "uses only the later of two folds for one message")
def overlapping(answer: Answer) -> None:
    answer.expect(OVERLAPPING, why="The fold that is later in `folds` wins, whatever its size.")
    why = "A fold that lapsed stops no other fold. `lapsed` holds positions, smallest first."
    answer.expect(KEPT_OUT, why=why)
