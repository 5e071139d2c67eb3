"""`course inspect`"""

import gc
import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from autograder.exercise import UsageError


def inspect(
    file: Annotated[Path, typer.Argument(help="A log of up to 50 MB, or a folder of logs.")],
    budget: Annotated[
        int | None,
        typer.Option(min=1, help="Tokens a request may hold. By default, about half the largest."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Save the chart: .png, .svg or .pdf.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Save the report as one web page.")] = None,
    trace: Annotated[
        Path | None, typer.Option(help="Save the run's numbers, with no text: NAME.trace.jsonl.")
    ] = None,
) -> None:
    """Explain an agent's log: its bill, its cache misses, its pairing, and what it could cost."""
    for output in filter(None, (plot, html, trace)):
        if output.exists() and file.exists() and output.samefile(file):
            raise UsageError(f"{output} is the log itself. Choose another name for the output.")
    if not file.is_dir():
        gc.disable()  # A large log is millions of objects, and none of them is garbage.
        try:
            has_errors = _file(file, budget, plot, as_json, html, trace)
        finally:
            gc.enable()
    elif plot or trace or budget:
        raise UsageError("--budget, --plot and --trace need one file, not a folder.")
    else:
        has_errors = _folder(file, as_json, html)
    if has_errors:
        raise typer.Exit(1)


class _Progress:
    """Quiet for quick work. After that, at most a line a second, on standard error."""

    def __init__(self, wait: float = 2) -> None:
        self._next = time.monotonic() + wait

    def __call__(self, step: str) -> None:
        if time.monotonic() >= self._next:
            typer.echo(f"{step}...", err=True)
            self._next = time.monotonic() + 1


def _file(
    file: Path,
    budget: int | None,
    plot: Path | None,
    as_json: bool,
    html: Path | None,
    trace: Path | None,
) -> bool:
    from course_lib.accounting.traces import write_traces
    from course_lib.formats import TranscriptError, read_transcripts
    from course_lib.inspection import Report
    from course_lib.text_files import write_atomically
    from course_lib.visuals.transcript_tables import report_tables
    from course_lib.visuals.transcript_text import printable

    megabytes = file.stat().st_size / 1e6
    progress = _Progress(0 if megabytes > 5 else 2)
    progress(f"Reading {megabytes:,.0f} MB")
    try:
        report = Report(read_transcripts(file), budget, name=file.name, progress=progress)
    except TranscriptError as error:
        raise UsageError(f"Cannot read {printable(str(error), 1_500)}") from error
    progress("Adding up the bill")
    if plot:
        from course_lib.visuals.transcript_chart import report_chart

        try:
            report_chart(report).save(plot)
        except ValueError as error:
            raise UsageError(f"Cannot save {plot}: {error}") from error
    if html:
        from course_lib.visuals.transcript_page import report_page

        write_atomically(html, report_page(report))
    if trace:
        progress("Making the trace")
        if not (traces := report.traces()):
            raise UsageError(f"{file} holds no request, so there is no trace to save.")
        write_traces(trace, traces)
    typer.echo(json.dumps(report.as_json()) if as_json else report_tables(report).text)
    return any(transcript.pairing_errors for transcript in report.transcripts)


def _folder(folder: Path, as_json: bool, html: Path | None) -> bool:
    from course_lib.inspection.folder import SUFFIXES, read_folder
    from course_lib.text_files import write_atomically
    from course_lib.visuals.transcript_tables import folder_parts, joined

    files = read_folder(folder, _Progress())
    text = joined(folder_parts(files)).text
    if all(isinstance(each, str) for each in files.values()):
        found = text or f" No name in it ends in {', '.join(SUFFIXES)}."
        raise UsageError(f"{folder} holds no log that can be read.{found}")
    if html:
        from course_lib.visuals.transcript_page import folder_page

        write_atomically(html, folder_page(folder.resolve().name, files))
    objects: list[dict[str, Any]] = [
        {"file": name, **each}
        for name, log in files.items()
        for each in ([{"error": log}] if isinstance(log, str) else log.objects)
    ]
    typer.echo(json.dumps(objects) if as_json else text.lstrip())
    return any(each.get("pairing_errors") for each in objects)
