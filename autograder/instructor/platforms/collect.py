"""`course collect`: from a platform's download to submitted/STUDENT/ASSIGNMENT/."""

import shutil
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from itertools import count
from pathlib import Path

from nbgrader import api

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.handed_in import TIMESTAMP_FILE
from autograder.gradebook.receipts import Receipt, Receipts, read_receipts, write_receipts
from autograder.gradebook.times import read_zone
from autograder.grading.intake.submission import exercise_named
from autograder.instructor.platforms.downloads import open_download
from autograder.instructor.platforms.file_names import Attempt, Download, read_attempts
from autograder.instructor.platforms.identities import Identities
from autograder.instructor.platforms.moodle import read_submission
from autograder.instructor.platforms.roster import Roster, read_roster
from autograder.instructor.platforms.staging import folder_digest, holds_code, unpack
from autograder.instructor.reports.final_scores import read_people
from autograder.instructor.reports.text import one_line


@dataclass
class Collect:
    course: Course
    exercise: Exercise
    roster: Path | None = None
    timezone: str | None = None

    def run(self, source: Path) -> list[str]:
        """Returns what to tell the instructor. After a refusal, submitted/ is as it was."""
        Release(self.course, self.exercise)  # Work that could not be graded is not taken in.
        zone, receipts = self._zone(), read_receipts(self.course)
        roster = read_roster(self.roster) if self.roster else None
        self.course.collected_folder.mkdir(exist_ok=True)
        with (
            open_download(source) as files,
            tempfile.TemporaryDirectory(dir=self.course.collected_folder) as scratch,
        ):
            download = read_attempts(files)
            attempts = _latest(download)
            self._check_assignment(attempts)
            staged = [Path(scratch, str(position)) for position in range(len(attempts))]
            for attempt, folder in zip(attempts, staged, strict=True):
                download.unused.extend(unpack(attempt, self.exercise, folder))
            identities = self._identify(download.platform, attempts, roster, receipts)
            outcomes = defaultdict(list)
            try:
                for attempt, folder in zip(attempts, staged, strict=True):
                    student = identities.known[attempt.account]
                    receipt = _receipt(download.platform, attempt, folder, zone)
                    outcomes[self._place(student, folder, receipt, receipts)].append(student)
            finally:
                write_receipts(self.course, receipts)
        lines = [*self._summary(download.platform, attempts, outcomes), *identities.notes]
        lines += [f"{reason}: {file.path}" for file, reason in download.unused]
        return [one_line(line) for line in lines]

    def _zone(self) -> tzinfo | None:
        try:
            return read_zone(self.timezone) if self.timezone else None
        except ValueError as error:
            raise UsageError(str(error)) from error

    def _check_assignment(self, attempts: list[Attempt]) -> None:
        named = Counter(exercise_named(name) for one in attempts for name, _ in one.files)
        for other, files in named.items():
            if other and files > len(attempts) / 2 and self.exercise not in named:
                raise UsageError(
                    f"The files in this download are named for {other.assignment}, and "
                    f"--assignment is {self.exercise.assignment}."
                )

    def _identify(
        self, platform: str, attempts: list[Attempt], roster: Roster | None, receipts: Receipts
    ) -> Identities:
        with open_gradebook(self.course) as gradebook:
            before = read_people(gradebook)
            known = receipts.students(platform, self.exercise.assignment)
            identities = Identities(platform, dict(before), known)
            identities.identify(attempts, roster)
            for person in identities.people.values():
                if person != before.get(person.id):
                    columns = {name: value or None for name, value in person._asdict().items()}
                    gradebook.db.merge(api.Student(**columns))
            gradebook.db.commit()
        if platform != "Moodle":
            receipts.accounts[platform] = identities.known
        elif roster and roster.platform == platform:
            for attempt in attempts:
                if row := identities.rows.get(attempt.account):
                    attempt.order, attempt.seconds_late = read_submission(roster, row)
        return identities

    def _place(self, student: str, staged: Path, receipt: Receipt, receipts: Receipts) -> str:
        """Move the work in, unless it or a later attempt is there. Returns which it was."""
        assignment = self.exercise.assignment
        folder = self.course.folder("submitted") / student / assignment
        outcome, old = "new", receipts.of(student, assignment)
        if old and folder.exists():
            if old.platform == receipt.platform and "" < receipt.attempt < old.attempt:
                return "older"
            if old.digest == receipt.digest:
                outcome = "unchanged"
                if receipt.seconds_late is None:  # This time there is no worksheet.
                    receipt = replace(receipt, attempt=old.attempt, seconds_late=old.seconds_late)
        if outcome == "new":
            if folder.exists():
                outcome = "replaced"
                self._keep_copy(folder, student)
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staged, folder)
            self.course.share(folder)
        receipts.work.setdefault(assignment, {})[student] = receipt
        return outcome

    def _keep_copy(self, folder: Path, student: str) -> None:
        copies = self.course.collected_folder / "replaced" / student / self.exercise.assignment
        copies.mkdir(parents=True, exist_ok=True)
        shutil.move(
            folder, next(copies / str(n) for n in count(1) if not (copies / str(n)).exists())
        )
        self.course.share(copies)

    def _summary(
        self, platform: str, attempts: list[Attempt], outcomes: dict[str, list[str]]
    ) -> list[str]:
        counts = ", ".join(f"{len(students)} {outcome}" for outcome, students in outcomes.items())
        lines = [f"Collected {self.exercise.assignment} from {platform}: {counts}."]
        lines += [
            f"Replaced, with the earlier work kept in collected/replaced/: {student}"
            for student in outcomes["replaced"]
        ]
        lines += [
            f"Not collected, as a later attempt is here already: {student}"
            for student in outcomes["older"]
        ]
        if late := sum(bool(attempt.seconds_late) for attempt in attempts):
            lines.append(f"{platform} says that {late} of them came late.")
        if any(attempt.time for attempt in attempts) and not self.timezone:
            lines.append(
                f"{platform}'s times were read in this computer's time zone. If it uses another, "
                "collect again with --timezone, as in --timezone America/New_York."
            )
        if platform == "Moodle" and all(attempt.seconds_late is None for attempt in attempts):
            lines.append(
                "Students were told apart by name, and nobody is counted as late. For both, "
                "collect again with the assignment's grading worksheet as --roster."
            )
        return lines


def _latest(download: Download) -> list[Attempt]:
    """Each student's last attempt, passing over one that adds only a comment or a report."""
    latest: dict[str, Attempt] = {}
    for attempt in sorted(download.attempts, key=lambda one: (holds_code(one), one.order)):
        if other := latest.get(attempt.account):
            download.unused.extend((file, "Not the attempt that counts") for _, file in other.files)
        latest[attempt.account] = attempt
    return sorted(latest.values(), key=lambda attempt: attempt.account)


def _receipt(platform: str, attempt: Attempt, folder: Path, zone: tzinfo | None) -> Receipt:
    """Also stamps the folder with the attempt's time, as nbgrader's exchange would."""
    if attempt.time:
        stamp = f"{attempt.time.replace(tzinfo=zone).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        (folder / TIMESTAMP_FILE).write_text(stamp, encoding="utf-8")
    said = attempt.feedback_name, attempt.order, attempt.seconds_late
    return Receipt(platform, attempt.account, *said, folder_digest(folder))
