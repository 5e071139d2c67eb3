import re
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import pytest

from course_lib import (
    Agent,
    ContextEngine,
    SimulatedModel,
    ToolRegistry,
    assistant,
    call,
    default_stages,
    pairing_errors,
    result,
    text_of,
    tool_call,
    user,
)
from course_lib.engine.spill import SpillLargeResults, read_spilled, spill_results


def round_of(*texts):
    ids = [f"c{n}" for n in range(len(texts))]
    return [call(*ids), *map(result, ids, texts)]


def name_in(message):
    return re.search(r'name="(\w+)"', text_of(message))[1]


def read_back(folder, message, limit=20_000):
    text, offset = "", 0
    while True:
        page, _, footer = read_spilled(folder, name_in(message), offset, limit).rpartition("\n")
        assert len(page) <= limit
        text += page
        if not (more := re.search(r"offset=(\d+)", footer)):
            return text
        offset = int(more[1])


def test_the_largest_go_until_the_round_fits(tmp_path):
    history = round_of("a" * 90_000, "b" * 150_000, "c" * 60_000, "d" * 120_000)
    before = deepcopy(history)
    view, spilled = spill_results(history, tmp_path)
    assert [a == b for a, b in zip(view, history, strict=True)] == [True, True, False, True, False]
    assert (spilled, history, pairing_errors(view)) == (2, before, [])
    assert read_back(tmp_path, view[2]) == "b" * 150_000


def test_the_limit_is_in_bytes_and_for_each_round(tmp_path):
    fits = [user("u" * 300_000), *round_of("a" * 200_000), *round_of("b" * 200_000)]
    assert spill_results(fits, tmp_path) == (fits, 0)
    assert list(tmp_path.iterdir()) == []
    assert spill_results(round_of("a" * 200_001), tmp_path).spilled == 1
    assert spill_results(round_of("读" * 70_000), tmp_path).spilled == 1


def test_previews_count_towards_the_limit(tmp_path):
    assert spill_results(round_of("a" * 9_000, "b" * 4_500), tmp_path, 5_000).spilled == 2


@pytest.mark.parametrize("piece", ["x", "\ufeffa\r\nb\r", "读🙂\x00", "\ud83d ", "[Spilled: "])
def test_any_text_comes_back_exactly_even_as_one_line(tmp_path, piece):
    text = f"{piece * 3_000}END"
    preview = spill_results(round_of(text), tmp_path, 0).messages[1]
    assert text_of(preview).endswith("END")
    assert read_back(tmp_path, preview, 997) == text


def test_an_id_neither_chooses_a_path_nor_collides(tmp_path):
    ids, folder = ["a", "a", "A", "../outside", "x" * 500], tmp_path / "spill"
    history = [m for n, i in enumerate(ids) for m in (call(i), result(i, str(n) * 5_000))]
    view = spill_results(history, folder, 100).messages
    assert [read_back(folder, m) for m in view[1::2]] == [str(n) * 5_000 for n in range(5)]
    assert (list(tmp_path.iterdir()), len(list(folder.iterdir()))) == ([folder], 5)


@pytest.mark.parametrize("preview_chars", [0, 1, 30, 2_000])
def test_the_view_is_the_same_every_time_and_in_any_folder(tmp_path, preview_chars):
    history = round_of("a" * 50_000, "b" * 5_000, "ok")
    view, spilled = spill_results(history, tmp_path / "one", 0, preview_chars)
    assert spilled == 2
    assert spill_results(history, tmp_path / "two", 0, preview_chars) == (view, 2)
    assert spill_results(view, tmp_path / "one", 0, preview_chars) == (view, 0)


def test_images_and_other_keys_stay(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "chart.png"}}
    answer = {**result("a", [{"type": "text", "text": "t" * 5_000}, image]), "name": "plot"}
    preview = spill_results([call("a"), answer], tmp_path, 100).messages[1]
    assert (preview["content"][1:], preview["name"]) == ([image], "plot")
    assert read_back(tmp_path, preview) == "t" * 5_000


def test_a_damaged_file_is_written_again(tmp_path):
    history = round_of("a" * 5_000)
    spill_results(history, tmp_path, 0)
    next(tmp_path.iterdir()).write_bytes(b"b" * 5_000)
    assert read_back(tmp_path, spill_results(history, tmp_path, 0).messages[1]) == "a" * 5_000


def test_a_full_disk_leaves_no_partial_file_and_the_run_goes_on(tmp_path, monkeypatch):
    def half(path, data, write=Path.write_bytes):
        write(path, data[: len(data) // 2])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    engine = ContextEngine(5_000, stages=[SpillLargeResults(tmp_path)])
    view = engine.prepare([user("Go."), *round_of("a" * 300_000)])
    assert "No space left" in view.report[0].note
    assert view.tokens <= 5_000
    assert "read_spilled" not in text_of(view.messages[-1])
    assert list(tmp_path.iterdir()) == []


def test_the_reader_explains_bad_arguments_and_stays_in_its_folder(tmp_path):
    folder = tmp_path / "spill"
    name = name_in(spill_results(round_of("a" * 5_000), folder, 0).messages[1])
    (tmp_path / "notes.txt").write_text("private", encoding="utf-8")
    for wrong in ("../notes", str(tmp_path / "notes"), "0" * 32, "", "\x00"):
        with pytest.raises(FileNotFoundError, match="no spilled result"):
            read_spilled(folder, wrong)
    for offset in (-1, "5", 1.5, True):
        with pytest.raises(ValueError, match="offset must be a whole number"):
            read_spilled(folder, name, offset)
    assert read_spilled(folder, name, 5_000) == "[This result has only 5,000 characters.]"


@pytest.mark.parametrize("bad", [{"max_bytes": -1}, {"preview_chars": -1}, {"page_chars": 0}])
def test_bad_settings_are_refused_at_once(tmp_path, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SpillLargeResults(tmp_path, **bad)


def test_an_agent_pages_to_what_the_preview_left_out_and_the_prefix_never_changes(tmp_path):
    def export():
        return "x" * 25_000 + "NEEDLE" + "x" * 25_000

    def search(request):
        last = text_of(request[-1])
        if len(request) == 2:
            return assistant(None, tool_call("a", "export"))
        if "NEEDLE" in last:
            return assistant("Found it.")
        offset = int(more[1]) if (more := re.search(r"offset=(\d+)", last)) else 0
        arguments = {"name": name_in(request[3]), "offset": offset}
        return assistant(None, tool_call("a", "read_spilled", **arguments))

    spill = SpillLargeResults(tmp_path, max_bytes=10_000)  # Less than a page, which must stay.
    engine = ContextEngine(stages=[spill, *default_stages()])
    tools = ToolRegistry([export, spill.read_spilled], max_chars=None)
    run = Agent(SimulatedModel(None, search), tools, policy=engine).run("Find it.")
    assert (run.answer, len(run.steps), text_of(run.record[3])) == ("Found it.", 4, export())
    assert all(b.request[: len(a.request)] == a.request for a, b in pairwise(run.steps))
    assert len(list(tmp_path.iterdir())) == 1
