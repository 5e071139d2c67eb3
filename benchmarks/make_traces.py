"""Remake the shipped traces from their sources, which course_lib/accounting/data/README.md lists.

    python benchmarks/make_traces.py CODING_RUNS PI_LOG CLAUDE_CODE_LOG AIRLINE_RUNS FOLDER

CODING_RUNS and AIRLINE_RUNS have one run a line, with its Chat history under "messages".
"""

import argparse
from pathlib import Path

from course_lib import Trace, calls_of, make_trace, read_transcripts, split_groups, system, text_of
from course_lib.accounting.traces import SHIPPED, write_traces
from course_lib.formats import Transcript


def without_aborted_work(run: Transcript) -> Trace:
    """Leave out calls that never ran and replies that are empty, so that the history is valid.

    Their requests were still billed, and stay. The log has no system prompt, so one is added.
    """
    history, moved, position = [system("You are a coding agent.")], {}, 0
    for first, *results in split_groups(run.history):
        answered = {result["tool_call_id"] for result in results}
        calls = [call for call in calls_of(first) if call["id"] in answered]
        if calls or text_of(first) or first["role"] != "assistant":
            moved[position] = len(history)
            history += [first | {"tool_calls": calls}, *results]
        position += 1 + len(results)
    return make_trace(history, [r._replace(reply=moved.get(r.reply)) for r in run.requests])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in (*SHIPPED, "folder"):
        parser.add_argument(name, type=Path)
    paths = vars(parser.parse_args())
    folder = paths.pop("folder")
    for name, path in paths.items():
        runs = read_transcripts(path)
        if name == "coding":
            traces = map(without_aborted_work, runs)
        else:
            traces = (make_trace(run.history, run.requests) for run in runs)
        write_traces(folder / f"{name}.trace.jsonl.xz", traces)


if __name__ == "__main__":
    main()
