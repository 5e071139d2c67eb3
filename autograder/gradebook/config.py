"""The nbgrader settings that this course needs. Each `nbgrader_config.py` calls one of these."""

import os
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

from traitlets.config import Config

COURSE_ID = "context-engineering"


def configure_course(c: Config, root: Path) -> None:
    """For an instructor: the course's folders, and its grader in place of a kernel."""
    put_scripts_on_path()
    c.CourseDirectory.root = str(root.resolve())
    c.CourseDirectory.course_id = COURSE_ID
    c.CourseDirectory.source_directory = "solutions"
    c.CourseDirectory.release_directory = "exercises"
    c.Autograde.sanitize_preprocessors = ["autograder.instructor.nbgrader_steps.GradeExercise"]
    c.Autograde.autograde_preprocessors = [
        "autograder.instructor.nbgrader_steps.ExecuteOtherAssignment",
        "nbgrader.preprocessors.CheckCellMetadata",
    ]
    # Left alone, nbgrader passes over a resubmission, and hands out marks that have since changed.
    c.ExchangeCollect.update = True
    c.GenerateFeedback.force = True
    c.GenerateFeedback.preprocessors = [
        "autograder.instructor.nbgrader_steps.GetSettledGrades",
        "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    ]
    c.ExportApp.plugin_class = "autograder.instructor.nbgrader_steps.SettledCsvExport"
    c.HTMLExporter.preprocessors = ["autograder.instructor.formgrader.ShowFinalMark"]
    if "nbgrader.apps.api" in sys.modules:  # nbgrader itself is reading these settings.
        import_module("autograder.instructor.formgrader").install()
    if utilities := sys.modules.get("nbgrader.utils"):  # It has no setting for how dates are read.
        from autograder.gradebook.times import parse_utc

        vars(utilities)["parse_utc"] = parse_utc


def configure_workspace(c: Config, root: Path) -> None:
    """For a student: fetch into exercises/ and submit from it, so that there is only one copy."""
    c.CourseDirectory.course_id = COURSE_ID
    c.Exchange.assignment_dir = str(root.resolve() / "exercises")


def put_scripts_on_path() -> None:
    """nbgrader runs `alembic` by name, which fails in an environment that is not activated."""
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
    if path.split(os.pathsep)[0] != scripts:
        os.environ["PATH"] = scripts + os.pathsep + path
