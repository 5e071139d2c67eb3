import json
import re
import warnings

import pytest
from typer.testing import CliRunner

from autograder.exercise import UsageError
from course_cli.main import app
from course_lib import assistant, call, count_tokens, result, tool_call, user
from course_lib.accounting.replay import replay
from course_lib.accounting.traces import read_traces
from course_lib.formats import transcript_of
from course_lib.inspection import Report
from course_lib.visuals.transcript_chart import report_chart
from course_lib.visuals.transcript_page import report_page
from course_lib.visuals.transcript_picker import open_report, upload_report
from course_lib.visuals.transcript_tables import report_tables
from tests.support import ROOT, run, write
from tests.transcripts import samples
from tests.transcripts.test_reading import lines

RUN = [user("Read.")]
for n in range(12):
    RUN += [call(f"c{n}"), result(f"c{n}", f"{n:3} " * 400)]


def test_the_report_prices_each_policy_on_the_recorded_requests():
    report = Report([transcript_of(RUN), transcript_of([result("x")])], budget=2_000)
    everything, *_, engine = report.costs
    assert report.tokens["results of read_file"] == 12 * 400
    assert everything.cost == replay([*RUN, assistant("")]).cost
    assert (everything.peak, everything.over_budget) == (count_tokens(RUN), 8)
    assert (engine.requests, engine.over_budget) == (13, 0)
    assert "Not replayed: 1 request, of 14" in report_tables(report).text


def test_a_budget_that_no_policy_can_meet_is_reported():
    assert {row.over_budget for row in Report([transcript_of(RUN)], budget=1).costs} == {13}


def test_a_transcripts_text_stays_text():
    name = "\x1b[2J\x9b\u202e\ud800<b>$\\oops$"
    messages = [user("Hi"), assistant(None, tool_call("a", name)), result("a"), result(name)]
    exchange = {"request": {"messages": messages}, "response": {"error": {"message": name}}}
    report = Report([transcript_of(exchange)])
    shown = report_tables(report)
    assert shown.text.count("\\x1b[2J") == 3
    assert shown.text.replace("\n", "").isprintable()
    assert "<b>$" not in shown.html + report_page(report)
    assert report_chart(report).png.startswith(b"\x89PNG")


def test_the_manuals_examples_run():
    page = (ROOT / "docs" / "transcripts.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    for example in examples:
        exec(example, {})


def inspect(*arguments, status=0):
    found = CliRunner().invoke(app, ["inspect", *map(str, arguments)])
    if isinstance(found.exception, UsageError):
        assert status == 2
        return str(found.exception)
    assert found.exit_code == status, found.exception
    return found.stdout


@pytest.mark.slow
def test_the_command(tmp_path):
    saved = write(tmp_path / "runs.jsonl", json.dumps(RUN) + "\n" + json.dumps(RUN[:2]))
    whole, broken = json.loads(run("course", "inspect", saved, "--json", status=1).stdout)
    keys = ("format", "messages", "estimated_tokens", "pairing_errors", "calls", "reported")
    assert [whole[key] for key in keys] == ["openai-chat", 25, count_tokens(RUN), [], 12, None]
    assert {"line", "tool_tokens", "usage", "notes", "unread"} <= whole.keys()
    assert [(error["line"], error["position"]) for error in broken["pairing_errors"]] == [(2, 1)]
    write(saved, json.dumps(RUN))
    assert "budget of 2,000" in inspect(saved, "--budget", 2000)
    write(saved, "\n\nnot JSON")
    assert "line 3, column 1" in inspect(saved, status=2)


def test_the_page_and_the_trace_are_saved_and_the_log_is_never_overwritten(tmp_path):
    saved = write(tmp_path / "a&b.jsonl", lines(samples.pi(False)))
    inspect(saved, "--html", tmp_path / "page.html", "--trace", tmp_path / "run.trace.jsonl")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<h1>a&amp;b.jsonl</h1>" in page and page.count('class="column') == 3
    assert not re.search(r"<script|src=|https?:", page)
    (trace,) = read_traces(tmp_path / "run.trace.jsonl")
    assert [request.usage.input_tokens for request in trace.requests] == [2_000] * 3
    assert "北京" not in str(vars(trace)) and "key" not in trace.reported[0]
    assert "is the log itself" in inspect(saved, "--html", saved, status=2)


def test_a_folder_gives_a_row_for_each_log_and_names_the_other_files(tmp_path):
    assert "holds no log" in inspect(tmp_path, status=2)
    write(tmp_path / "a.jsonl", lines(samples.opencode(False)))
    write(tmp_path / "deep" / "b.jsonl", lines(samples.codex(True)))
    write(tmp_path / "package.json", '{"name": "x"}')
    total, _, _, first, second, *rest = inspect(tmp_path, status=1).splitlines()
    assert total == "The bill: $0.75 for 6 requests in 2 files"
    assert "$0.75" in first and second.endswith("deep/b.jsonl")
    assert "package.json: line 1" in "".join(rest)
    found = json.loads(inspect(tmp_path, "--json", status=1))
    assert [("error" in each, each["file"]) for each in found][1:] == [
        (False, "deep/b.jsonl"),
        (True, "package.json"),
    ]


def test_long_and_chinese_names_stay_distinct_and_reasoning_and_tools_are_charted():
    names = ["读取文件", "写入文件", *(f"mcp__{'x' * 40}{n}{'y' * 40}" for n in "12")]
    messages = [user("Go.")]
    for name in names:
        reply = assistant(None, tool_call("a", name)) | {"reasoning_content": "Hm. " * 9}
        messages += [reply, result("a", "text " * 40)]
    report = Report(
        [transcript_of({"messages": messages, "tools": [{"name": "t"}]})], name="我.json"
    )
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of a glyph that it lacks.
        chart = report_chart(report)
        assert chart.png
    labels = {label.get_text() for label in chart.figure.axes[0].get_yticklabels()}
    assert sum(label.startswith("results of") for label in labels) == 4
    assert {"reasoning", "tool definitions"} <= labels and "我.json" in chart.alt


def test_every_fault_is_reported_in_a_notebook():
    report = Report([transcript_of([user(f"{n}"), call("a")]) for n in range(60)])
    assert report_tables(report, every_fault=True).text.count("has no result") == 60


def test_a_notebook_takes_a_path_as_jupyterlab_shows_it_or_an_upload(tmp_path, monkeypatch):
    saved = write(tmp_path / "logs" / "my run.jsonl", lines(samples.opencode(True)))
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    for path in ("logs/my run.jsonl", "/logs/my run.jsonl", '"../logs/my run.jsonl" ', saved):
        assert open_report(path).name == "my run.jsonl"
    with pytest.raises(FileNotFoundError, match="Copy Path"):
        open_report("logs/other.jsonl")
    button, box, shown = upload_report().children
    seen = []
    shown.observe(lambda change: seen.append(change.new), "value")

    def upload(content, size=None):
        for start in range(0, len(content) or 1, 999):
            about = {"name": "my run.jsonl", "size": size or len(content), "start": start}
            button.receive(button, about, [memoryview(content[start : start + 999])])
        return shown.value

    whole = upload(saved.read_bytes())
    assert "has no result" in whole and "Reading my run.jsonl" in seen[0]
    assert "Cannot read my run.jsonl: line 1" in upload(b"?")
    assert "larger than the limit of 50 MB" in upload(b"", size=60_000_000)
    seen.clear()
    box.value = "logs/my run.jsonl"
    assert shown.value == whole and "Reading logs/my run.jsonl" in seen[0]
    box.value = "logs/other.jsonl"
    assert "Copy Path" in shown.value
