"""Reading whose work a file is from its name, as each platform writes it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import NamedTuple

from dateutil import parser

from autograder.exercise import UsageError
from autograder.instructor.platforms.downloads import File

FEEDBACK = "feedback.html"
_RETURNABLE = (".ipynb", ".zip", ".py")  # The kinds of file that feedback for Canvas can be.
# Canvas does not say how late. This is the least, so that any rule applies and no more than that.
_SOME_SECONDS = 1.0


@dataclass
class Upload:
    """What one student handed in at one time. `Receipt` explains the fields that it shares."""

    account: str
    name: str
    feedback_name: str
    order: str = ""
    time: datetime | None = None  # On the platform's clock, whose zone it does not give.
    seconds_late: float | None = None
    files: list[tuple[str, File]] = field(default_factory=list)  # With the student's own names.


def _canvas(found: re.Match[str]) -> Upload:
    """A later upload has a higher number. Feedback is matched by the student's and the file's."""
    suffix = PurePosixPath(found["file"]).suffix.lower()
    return Upload(
        found["account"],
        found["name"] or "",
        found["prefix"] + (f"feedback{suffix}" if suffix in _RETURNABLE else FEEDBACK),
        (found["upload"] or "").zfill(20),
        seconds_late=_SOME_SECONDS if found["late"] else 0.0,
    )


def _moodle(found: re.Match[str]) -> Upload:
    folder = f"{found['name']}_{found['account']}_assignsubmission_file{found['joint']}"
    return Upload(found["account"], found["name"], folder + FEEDBACK)


def _blackboard(found: re.Match[str]) -> Upload:
    """`account` still begins with the assignment's title."""
    time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
    return Upload(found["account"], "", f"{found['prefix']}_{FEEDBACK}", time.isoformat(), time)


def _brightspace(found: re.Match[str]) -> Upload:
    clock = f"{found['hour']}:{found['minute']} {found['half'] or ''}"
    time = parser.parse(f"{found['day']} {clock}")
    return Upload(
        found["account"], found["name"], f"{found['prefix']}/{FEEDBACK}", time.isoformat(), time
    )


class Platform(NamedTuple):
    name: str
    pattern: str
    read: Callable[[re.Match[str]], Upload]


# Where two fit equally many files, the earlier one is meant: Canvas's names are the loosest.
PLATFORMS = (
    Platform(
        "Moodle",
        r"(?P<name>[^/]*?)_(?P<account>\d+)_assignsubmission_[a-z]+(?P<joint>_?/|_)(?P<file>.+)",
        _moodle,
    ),
    Platform(
        "Brightspace",
        r"(?P<prefix>(?P<account>\d+)-\d+ - (?P<name>[^/]+?) ?- (?P<day>[^/-]+ 20\d\d) "
        r"(?P<hour>\d\d?)(?P<minute>\d\d)(?:\s?(?P<half>[AP]M))?)(?:/| - )(?P<file>.+)",
        _brightspace,
    ),
    Platform(
        "Blackboard",
        r"(?P<prefix>(?P<account>[^/]+?)_attempt_(?P<time>20\d\d(?:-\d\d){5}))"
        r"(?:_(?P<file>.+)|\.txt)",
        _blackboard,
    ),
    Platform(
        "Canvas",
        r"(?P<prefix>(?:(?P<name>[^/]*?)_)??(?P<late>LATE_)?(?P<account>\d+|anon_[A-Za-z0-9]+)_"
        r"(?:(?P<upload>\d+)_|(?=(?:text|link)\.html$)))(?P<file>.+)",
        _canvas,
    ),
)


class Download(NamedTuple):
    platform: str
    uploads: list[Upload]
    unused: list[tuple[File, str]]  # And why.


def read_uploads(files: list[File]) -> Download:
    unused = [(file, "Left by a program, not by a student") for file in files if file.is_litter]
    files = [file for file in files if not file.is_litter]
    readings = {platform.name: [_read(platform, file) for file in files] for platform in PLATFORMS}
    platform = max(readings, key=lambda name: sum(map(bool, readings[name])))
    if not any(readings[platform]):
        example = f", such as {str(files[0].path)!r}," if files else ""
        raise UsageError(
            f"No file{example} is named as Canvas, Moodle, Blackboard or Brightspace names them. "
            "Give the download as it came, or put the work in submitted/STUDENT/ASSIGNMENT/."
        )
    uploads: dict[tuple[object, ...], Upload] = {}
    notes: dict[str, File] = {}
    for file, reading in zip(files, readings[platform], strict=True):
        if reading is None:
            unused.append((file, f"Not named as {platform} names a student's work"))
            continue
        new, name = reading
        upload = uploads.setdefault((new.account, new.time, new.seconds_late), new)
        best = max(upload, new, key=lambda one: (_feedback_rank(one), one.order))
        number = int(new.order) if platform == "Canvas" else 0
        upload.feedback_name, upload.order = best.feedback_name, max(upload.order, new.order)
        if not name:
            notes[new.account] = file
            unused.append((file, "Blackboard's note of an attempt, with any comment on it"))
        else:
            upload.files.append((name, file._replace(upload=number)))
    if platform == "Blackboard":
        _find_usernames(list(uploads.values()), notes)
    return Download(platform, list(uploads.values()), unused)


def _feedback_rank(upload: Upload) -> list[bool]:
    return [upload.feedback_name.endswith(suffix) for suffix in _RETURNABLE]


def _read(platform: Platform, file: File) -> tuple[Upload, str] | None:
    """The download may have been unpacked into a folder, and packed again."""
    for depth in range(min(len(file.path.parts), 3)):
        if found := re.fullmatch(platform.pattern, "/".join(file.path.parts[depth:]), re.DOTALL):
            try:
                return platform.read(found), found["file"] or ""
            except (ValueError, OverflowError):  # It is no date.
                return None
    return None


def _find_usernames(uploads: list[Upload], notes: dict[str, File]) -> None:
    """Both the title and a username may hold `_`. An attempt's note says where they meet."""
    title = commonprefix([upload.account for upload in uploads]).rpartition("_")[0]
    names = {}
    for account, note in notes.items():
        text = note.start(500).decode("utf-8-sig", errors="replace")
        if (who := re.match(r"[^:\n]+: *(.*) \((.+)\)", text)) and account.endswith(f"_{who[2]}"):
            title, names[account] = account.removesuffix(f"_{who[2]}"), who[1]
    for upload in uploads:
        upload.name = names.get(upload.account, "")
        upload.account = upload.account.removeprefix(f"{title}_")
