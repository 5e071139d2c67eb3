"""Opening a learner's own log in a notebook, by its path or as an upload."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from course_lib.formats import TranscriptError, read_transcripts
from course_lib.formats.json_values import MAX_BYTES, TOO_LARGE
from course_lib.inspection import Report
from course_lib.visuals.html import Html, paragraph
from course_lib.visuals.transcript_chart import report_chart
from course_lib.visuals.transcript_tables import report_tables
from course_lib.visuals.widgets import Explorer, as_html


def open_report(path: Path | str) -> Report:
    """The report on a log. JupyterLab's "Copy Path" counts from its own folder, not the notebook's.

    So a relative path is tried in the notebook's folder, and then in each folder above it.
    """
    given = Path(str(path).strip().strip("\"'")).expanduser()
    here = Path.cwd()
    # JupyterLab's file browser shows its own folder as "/".
    inside = given.relative_to(given.anchor)
    places = [given, *(folder / inside for folder in (here, *here.parents))]
    if not (found := next((place for place in places if place.is_file()), None)):
        raise FileNotFoundError(
            f"There is no file {str(given)!r} in {here} or in a folder above it. Right-click the "
            "file in JupyterLab and choose Copy Path. For a folder, use `course inspect FOLDER`."
        )
    return Report(read_transcripts(found), name=found.name)


def upload_report() -> Any:
    """A button that takes a log, and a box that takes its path. Each shows the whole report."""
    picture = ipywidgets.HTML()

    def say(text: str) -> None:
        picture.value = paragraph(text).html

    def show(name: str, read: Callable[[], Report]) -> None:
        say(f"Reading {name}…")
        try:
            report = read()
            report.progress = lambda step: say(f"Working on {name}. {step}…")
            chart = report_chart(report)
            whole = Html(chart._repr_html_(), chart.alt) + report_tables(report, every_fault=True)
            picture.value = as_html(whole)
        except Exception as error:  # What a callback raises goes to a log that nobody sees.
            say(f"Cannot read {name}: {error}")

    def show_path(change: Any) -> None:
        if change.new.strip():
            show(change.new, lambda: open_report(change.new))

    box = ipywidgets.Text(placeholder="or paste its path, and press Enter", continuous_update=False)
    box.observe(show_path, "value")
    say("The report on your file will appear here.")
    return Explorer([_UploadButton(show), box, picture])


class _UploadButton(anywidget.AnyWidget):
    """Puts together the pieces that `upload.js` sends, and then calls `show`."""

    _esm = (Path(__file__).parent / "templates" / "upload.js").read_text(encoding="utf-8")
    limit = traitlets.Int(MAX_BYTES).tag(sync=True)

    def __init__(self, show: Callable[[str, Callable[[], Report]], None]) -> None:
        super().__init__()
        self._show, self._content = show, bytearray()
        self.on_msg(self.receive)

    def receive(self, _widget: object, about: dict[str, Any], pieces: list[Any]) -> None:
        self._content[about["start"] :] = b"".join(pieces)
        if len(self._content) >= about["size"] or about["size"] > MAX_BYTES:
            self._show(about["name"], lambda: self._read(about["name"], about["size"]))
            self._content.clear()
            self.send("done")

    def _read(self, name: str, size: int) -> Report:
        if size > MAX_BYTES:
            raise TranscriptError(TOO_LARGE)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "upload")).write_bytes(self._content)
            try:
                return Report(read_transcripts(path), name=name)
            except TranscriptError as error:
                raise TranscriptError(str(error).removeprefix(f"{path}: ")) from None
