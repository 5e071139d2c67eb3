"""Random terms against a simple model of one rule.

No command replaces a mark or a piece of work with a worse or older one in silence, and doing the
right thing next undoes every mistake.
"""

import os
import shutil
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from autograder.exercise import UsageError
from autograder.grading.intake.files import Cell
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM
from tests.term.acting import (
    ZERO_RULE,
    canvas_sheet,
    collect,
    command,
    configure,
    export_to,
    exported,
    filled_in,
    mark_by_hand,
    set_points,
)

STUDENTS = (1, 2, 3)


class Killed(BaseException):
    pass


class Term:
    """Late work earns 0. An upload is its number, its answer (None for a PDF) and its lateness."""

    def __init__(self, course, rng, shares):
        self.course, self.rng, self.shares = course, rng, shares
        self.numbers, self.is_late, self.hidden_points = count(100), False, 8
        self.uploads, self.downloads = {}, []
        self.collected = {student: set() for student in STUDENTS}
        self.graded, self.by_hand, self.to_review = {}, {}, set()
        self.platform, self.edited = dict.fromkeys(STUDENTS, ""), set()

    def right_mark(self, student):
        answers = sorted(upload for upload in self.collected[student] if upload[1])
        on_time = [code for _, code, is_late in answers if not is_late]
        if not on_time:
            return 0
        visible, hidden = self.shares[on_time[-1].partition("\n# Try")[0]]
        hidden = self.by_hand.get(student, hidden * self.hidden_points / 8)
        return 100 * (visible + hidden) / (2 + self.hidden_points)

    def upload(self):
        student, number = self.rng.choice(STUDENTS), next(self.numbers)
        code = f"{self.rng.choice([SOLUTION, ONE_STEP_BACK])}\n# Try {number}"
        if student in self.uploads:
            code = self.rng.choice([code, code, self.uploads[student][1], None])
        self.uploads[student] = (number, code, self.is_late)

    def pass_the_deadline(self):
        self.is_late = self.is_late or self.rng.random() < 0.5

    def take_in(self, uploads, assignment="03"):
        files = {}
        for student, (number, code, is_late) in uploads.items():
            name = f"last{student}first_{'LATE_' * is_late}{student}_{number}_work"
            content = filled_in(self.course, TRIM, answer=code) if code else f"%PDF {number}"
            files[name + (".ipynb" if code else ".pdf")] = content
        collect(self.course, files, canvas_sheet(self.platform), assignment)
        for student, upload in uploads.items():
            self.collected[student].add(upload)

    def collect(self):
        self.downloads.append(dict(self.uploads))
        self.take_in(self.uploads)

    def collect_an_old_download(self):
        self.take_in(self.rng.choice(self.downloads))

    def collect_for_another_assignment(self):
        with pytest.raises(UsageError, match="holds work for 03"):
            self.take_in(self.downloads[0], "02")

    def grade(self):
        command("grade", self.course, "--workers", 1)
        self.graded = {student: set(own) for student, own in self.collected.items() if own}

    def kill(self):
        """From some moment on, no file changes. Then the instructor runs the command again."""
        work, moments = self.rng.choice([self.collect, self.grade]), count(self.rng.randint(-3, 0))

        def unless_dead(change):
            def guarded(*arguments, **options):
                if next(moments) >= 0:
                    raise Killed
                return change(*arguments, **options)

            return guarded

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for module, name in ((os, "replace"), (shutil, "move")):
                patch.setattr(module, name, unless_dead(getattr(module, name)))
            work()
        work()

    def change_by_hand(self):
        student = self.rng.choice(list(self.graded))
        self.by_hand[student] = self.rng.randint(1, 8)
        mark_by_hand(self.course, f"s{student}", "hidden", self.by_hand[student])
        self.to_review.discard(student)

    def change_on_the_platform(self):
        student = self.rng.choice(STUDENTS)
        self.platform[student] = f"{self.rng.randint(1, 90)}.77"
        self.edited.add(student)

    def change_points(self):
        self.hidden_points += 5
        set_points(self.course, "hidden", self.hidden_points)
        self.to_review |= self.by_hand.keys()

    def export(self):
        try:
            rows, notes = export_to(self.course, "canvas", canvas_sheet(self.platform))
        except UsageError as error:
            assert "No mark is ready" in str(error)
            rows, notes = [], ""
        cells = {int(row["ID"]): row["Trim History (7)"] for row in rows if row["ID"]}
        for student in STUDENTS:
            before, cell = self.platform[student], cells.get(student, self.platform[student])
            is_ready = self.graded.get(student) == self.collected[student]
            is_ready = is_ready and student not in self.to_review
            if student in self.edited:
                assert cell == before and (f"Kept {before}" in notes or not is_ready)
            elif is_ready or cell != before:
                assert float(cell) == pytest.approx(self.right_mark(student), abs=0.02)
                assert cell == before or not before or f"Changed from {before}" in notes
            self.platform[student] = cell


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_random_term(course, grader, seed):
    shares = {}
    for code in (SOLUTION, ONE_STEP_BACK):
        checks = grader.grade(TRIM, [Cell(1, code)]).checks
        shares[code] = [sum(c.score for c in checks if c.hidden == kind) for kind in (False, True)]
    configure(course, ZERO_RULE)
    (course / "private" / "seed.txt").unlink()  # So that the course grades as `grader` does.
    term = Term(course, Random(seed), shares)
    events = [term.upload] * 6 + [term.collect, term.grade, term.export] * 3 + [term.kill] * 2
    events += [term.collect_an_old_download, term.collect_for_another_assignment]
    events += [term.change_by_hand, term.change_on_the_platform, term.change_points]
    events += [term.pass_the_deadline] * 2
    opening = [term.upload, term.collect, term.grade]
    for event in [*opening, *term.rng.choices(events, k=40), term.collect, term.grade, term.export]:
        event()
    assert exported(course)[0].keys() == {"s1", "s2", "s3"}
