"""`course collect`: from a platform's download to submitted/STUDENT/ASSIGNMENT/."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.receipts import Plan, Receipt, collecting, read_receipts
from autograder.gradebook.times import TIMESTAMP_FILE, read_zone
from autograder.instructor.platforms.downloads import open_download
from autograder.instructor.platforms.file_names import Download, Upload, read_uploads
from autograder.instructor.platforms.filing import Filing, Outcome, Work
from autograder.instructor.platforms.identities import Identities
from autograder.instructor.platforms.moodle import worksheet_maximum
from autograder.instructor.platforms.roster import Roster, read_roster
from autograder.instructor.platforms.staging import folder_digest, unpack
from autograder.instructor.platforms.worksheet import is_draft, read_date, read_lateness
from autograder.instructor.reports.final_scores import read_people
from autograder.instructor.reports.text import one_line

_EXPLAINED = {
    Outcome.REPLACED: "Replaced, with the earlier work kept in collected/replaced/",
    Outcome.OLDER: "Put in collected/replaced/, as a later attempt is here already",
    Outcome.NO_ANSWER: "Put in collected/replaced/, as it holds no answer. The earlier work stays",
}


@dataclass
class Collect:
    course: Course
    exercise: Exercise
    roster: Path | None = None
    timezone: str | None = None

    def run(self, source: Path) -> list[str]:
        """Returns what to tell the instructor. After a refusal, the course is as it was."""
        Release(self.course, self.exercise)  # Work that could not be graded is not taken in.
        zone, roster = self._zone(), read_roster(self.roster) if self.roster else None
        self._notes: list[str] = []
        with open_download(source) as files, collecting(self.course) as incoming:
            download = read_uploads(files)
            staged = self._unpack(download, incoming)
            plan = Plan(read_receipts(self.course))
            newest = {upload.account: upload for upload, _ in staged}
            identities = self._identify(download.platform, list(newest.values()), roster, plan)
            arrivals = defaultdict(list)
            for upload, folder in staged:
                work = Work(folder, _receipt(download.platform, upload, folder, zone))
                arrivals[identities.known[upload.account]].append((upload, work))
            outcomes = {
                student: self._file(student, own, plan) for student, own in arrivals.items()
            }
            plan.save(self.course)
        lines = self._summary(download.platform, list(newest.values()), outcomes)
        lines += [*identities.notes, *self._notes]
        lines += [f"{reason}: {file.path}" for file, reason in download.unused]
        return [one_line(line) for line in lines]

    def _zone(self) -> tzinfo | None:
        try:
            return read_zone(self.timezone) if self.timezone else None
        except ValueError as error:
            raise UsageError(str(error)) from error

    def _unpack(self, download: Download, incoming: Path) -> list[tuple[Upload, Path]]:
        """Each upload and its folder, a student's oldest first. Refuses another assignment's."""
        staged: list[tuple[Upload, Path]] = []
        found: dict[str, set[Exercise]] = defaultdict(set)
        for upload in sorted(download.uploads, key=lambda one: (one.account, one.order)):
            folder = incoming / str(len(staged))
            unpacked = unpack(upload, self.exercise, folder)
            staged.append((upload, folder))
            found[upload.account] |= unpacked.exercises
            self._notes += [f"{reason}: {path}" for path, reason in unpacked.unused]
        recognised = [exercises for exercises in found.values() if exercises]
        wrong = [exercises for exercises in recognised if self.exercise not in exercises]
        if len(wrong) > len(recognised) / 2:
            others = Counter(one.assignment for exercises in wrong for one in exercises)
            raise UsageError(
                f"This download holds work for {others.most_common(1)[0][0]}, and --assignment is "
                f"{self.exercise.assignment}. Nothing was collected."
            )
        return staged

    def _identify(
        self, platform: str, uploads: list[Upload], roster: Roster | None, plan: Plan
    ) -> Identities:
        with open_gradebook(self.course) as gradebook:
            before = read_people(gradebook)
        known = plan.receipts.students(platform, self.exercise.assignment)
        identities = Identities(platform, dict(before), known)
        identities.identify(uploads, roster)
        plan.students = [
            {name: value or None for name, value in person._asdict().items()}
            for person in identities.people.values()
            if person != before.get(person.id)
        ]
        if platform != "Moodle":
            plan.receipts.accounts[platform] = identities.known
        elif roster and roster.platform == platform:
            self._read_worksheet(roster, uploads, identities)
            if maximum := worksheet_maximum(roster):
                plan.receipts.moodle_maximum[self.exercise.assignment] = maximum
        return identities

    def _read_worksheet(self, roster: Roster, uploads: list[Upload], who: Identities) -> None:
        """Give each upload its time and its lateness."""
        for upload in (upload for upload in uploads if upload.account in who.rows):
            row, student = who.rows[upload.account], who.known[upload.account]
            status = roster.cell(row, "status")
            upload.order = read_date(roster.cell(row, "lastmodifiedsubmission"))
            upload.seconds_late = read_lateness(status)
            if is_draft(status):
                self._notes.append(f"Collected, but Moodle says {status!r}: {student}")
            elif upload.seconds_late == 1:
                self._notes.append(f"Late, but by how much is not understood: {student}, {status}")

    def _file(self, student: str, arrivals: list[tuple[Upload, Work]], plan: Plan) -> Outcome:
        filing = Filing(self.course, self.exercise, student, plan)
        before = filing.current
        outcomes = [filing.add(work) for _, work in arrivals]
        filing.finish()
        self._notes += filing.notes
        for upload, work in arrivals if len(arrivals) > 1 else []:
            if filing.current and work.receipt.digest != filing.current.receipt.digest:
                self._notes += [
                    f"Not the newest answer, so put in collected/replaced/: {f.path}"
                    for _, f in upload.files
                ]
        if filing.current is not before:
            return Outcome.REPLACED if before else Outcome.NEW
        return Outcome.UNCHANGED if Outcome.UNCHANGED in outcomes else outcomes[-1]

    def _summary(
        self, platform: str, uploads: list[Upload], outcomes: dict[str, Outcome]
    ) -> list[str]:
        counts = ", ".join(f"{n} {outcome}" for outcome, n in Counter(outcomes.values()).items())
        lines = [f"Collected {self.exercise.assignment} from {platform}: {counts}."]
        for outcome, explained in _EXPLAINED.items():
            lines += [f"{explained}: {who}" for who, its in outcomes.items() if its is outcome]
        if late := sum(bool(upload.seconds_late) for upload in uploads):
            lines.append(f"{platform} says that {late} of them came late.")
        if any(upload.time for upload in uploads) and not self.timezone:
            lines.append(
                f"{platform}'s times were read in this computer's time zone. If it uses another, "
                "collect again with --timezone, as in --timezone America/New_York."
            )
        if platform == "Moodle" and all(u.seconds_late is None and not u.order for u in uploads):
            lines.append(
                "Students were told apart by name, and nobody is counted as late. For both, "
                "collect again with the assignment's grading worksheet as --roster."
            )
        return lines


def _receipt(platform: str, upload: Upload, folder: Path, zone: tzinfo | None) -> Receipt:
    """Also stamps the folder with the attempt's time, as nbgrader's exchange would."""
    if upload.time:
        stamp = f"{upload.time.replace(tzinfo=zone).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        (folder / TIMESTAMP_FILE).write_text(stamp, encoding="utf-8")
    said = upload.feedback_name, upload.order, upload.seconds_late
    return Receipt(platform, upload.account, *said, folder_digest(folder))
