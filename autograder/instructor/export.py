"""`course export`: from a gradebook or a saved file to one format."""

from dataclasses import dataclass, replace
from pathlib import Path

from autograder.exercise import UsageError
from autograder.gradebook.course import Course, open_course
from autograder.instructor.platforms.exported import Exported, read_exported, write_exported
from autograder.instructor.platforms.feedback_zip import feedback_zip
from autograder.instructor.platforms.grade_files import canvas_csv, grade_center_csv
from autograder.instructor.platforms.gradescope import gradescope_json
from autograder.instructor.platforms.matching import enrol
from autograder.instructor.platforms.moodle import moodle_csv
from autograder.instructor.platforms.roster import Roster, read_roster
from autograder.instructor.platforms.spreadsheet import Sheet, roster_csv, scores_csv
from autograder.instructor.reports.ci import junit_xml
from autograder.instructor.reports.files import check_file, check_folder, write_report
from autograder.instructor.reports.pages import write_pages, write_student_pages
from autograder.instructor.reports.results import Results
from autograder.instructor.reports.saved import read_saved
from autograder.instructor.reports.text import file_name, one_line


@dataclass
class Export:
    format: str
    course: Path | None = None
    saved: Path | None = None
    output: Path | None = None
    roster: Path | None = None
    assignment: str | None = None
    student: str | None = None
    overwrite: bool = False
    out_of: float | None = None

    def run(self) -> Sheet:
        """Writes the files, and returns what is left for standard output and standard error."""
        self._check()
        roster = read_roster(self.roster) if self.roster else None
        if self.saved:
            course, results = None, read_saved(self.saved)
        else:
            from autograder.instructor.reports.final_scores import read_gradebook  # Slow to import.

            course = open_course(self.course)
            results = read_gradebook(course)
        results = results.only(self.assignment, self.student)
        if not results.rows and not (self.format == "html" and results.ungraded):
            advice = map(one_line, results.left_out()[:10])
            raise UsageError("\n".join(["No mark is ready. Run `course grade` first.", *advice]))
        if self.format == "gradescope":
            results = _complete_students(results)
        if self.format == "html":
            sheet = Sheet(
                "", [f"Wrote {self._write_pages(enrol(results, roster) if roster else results)}."]
            )
        elif self.format == "feedback":
            sheet = self._write_feedback(results)
        elif self.format == "gradescope" and len(results.by_student()) > 1:
            sheet = Sheet(
                "", [f"Wrote a results.json for each student in {self._fan_out(results)}."]
            )
        else:
            sheet = self._export_text(results, roster, course)
        return Sheet(sheet.text, [one_line(note) for note in results.warnings() + sheet.notes])

    def _check(self) -> None:
        if self.course and self.saved:
            raise UsageError("Give a course or --from, not both.")
        if self.roster and self.format in ("gradescope", "junit", "feedback"):
            raise UsageError(f"--roster does not go with {self.format}.")
        if self.format in ("canvas", "blackboard", "brightspace") and not self.roster:
            platform = self.format.title()
            raise UsageError(f"Export the gradebook from {platform}, and give it as --roster.")
        if self.out_of is not None and not (self.format == "moodle" and 0 < self.out_of < 1e9):
            raise UsageError("--out-of goes with --format moodle, and takes a number above 0.")

    def _export_text(self, results: Results, roster: Roster | None, course: Course | None) -> Sheet:
        """A course remembers each mark that it has written into someone else's gradebook."""
        if course is None or not (roster or self.format == "moodle"):
            return self._deliver(self._text(results, roster, Exported(self.overwrite)))
        exported = read_exported(course, str(self.format), self.overwrite)
        sheet = self._deliver(self._text(results, roster, exported))
        write_exported(course, str(self.format), exported)
        return sheet

    def _text(self, results: Results, roster: Roster | None, exported: Exported) -> Sheet:
        if self.format == "canvas" and roster:
            return canvas_csv(results, roster, exported)
        if self.format in ("blackboard", "brightspace") and roster:
            return grade_center_csv(results, roster, exported)
        if self.format == "moodle":
            return moodle_csv(results, roster, exported, self.out_of)
        if self.format == "gradescope":
            return Sheet(gradescope_json(results.rows), [])
        if self.format == "junit":
            return Sheet(junit_xml(results), [])
        return roster_csv(results, roster, exported) if roster else scores_csv(results)

    def _deliver(self, sheet: Sheet) -> Sheet:
        if self.output is None:
            return sheet
        check_file(self.output, [self.roster, self.saved])
        # Without a byte order mark, Excel misreads every name that is not ASCII.
        write_report(self.output, ("\ufeff" if self.format == "csv" else "") + sheet.text)
        return Sheet("", [*sheet.notes, f"Wrote {self.output}."])

    def _write_feedback(self, results: Results) -> Sheet:
        check_file(path := self.output or Path("feedback.zip"), [self.saved])
        data, notes = feedback_zip(results)
        write_report(path, data)
        return Sheet("", [*notes, f"Wrote {path}."])

    def _write_pages(self, results: Results) -> Path:
        check_folder(folder := self.output or Path("reports"))
        if self.student is not None:  # The class page that is there stays the whole class's.
            return write_student_pages(results, folder)[0]
        return write_pages(results, folder)

    def _fan_out(self, results: Results) -> Path:
        if self.output is None:
            raise UsageError("A results.json is one student's. Give --student, or --output FOLDER.")
        check_folder(self.output)
        for student, own in results.by_student().items():
            write_report(self.output / file_name(student) / "results.json", gradescope_json(own))
        return self.output


def _complete_students(results: Results) -> Results:
    """A results.json holds a total, which would be too low if a mark were left out of it."""
    waiting = {student for student, _ in results.ungraded}
    if not (rows := [row for row in results.rows if row.mark.student not in waiting]):
        raise UsageError(one_line(results.left_out()[0]))
    return replace(results, rows=rows)
