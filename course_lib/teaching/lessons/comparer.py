"""A behaviour for the simulated model: compare files, which takes all of them in view at once."""

import json
from collections.abc import Sequence

from course_lib.agent.loop import Run
from course_lib.engine.policy import Policy
from course_lib.messages.builders import assistant, tool_call
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import call_arguments, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.scenarios import Scenario, filler
from course_lib.teaching.simulated import SimulatedModel


def run_comparison(sizes: Sequence[int], policy: Policy = list, max_steps: int = 30) -> Run:
    """One file for each size in characters. The agent reads the first that it cannot see whole."""
    files = {f"{n}.txt": filler(size, n) for n, size in enumerate(sizes, 1)}

    def compare(request: History) -> Message:
        seen = {
            (json.loads(call_arguments(call))["path"], text_of(message))
            for group in split_groups(request)
            for call, message in zip(calls_of(group[0]), group[1:], strict=True)
        }
        for path, text in files.items():
            if (path, text) not in seen:
                return assistant(None, tool_call("c1", "read_file", path=path))
        return assistant(f"I have compared all {len(files)} files.")

    scenario = Scenario(f"Compare {', '.join(files)}.", files)
    return scenario.run(policy, model=SimulatedModel(behaviour=compare), max_steps=max_steps)


def files_read(run: Run) -> list[int]:
    """The numbers of the files that the agent read, in order."""
    calls = [call for message in run.record for call in calls_of(message)]
    return [int(json.loads(call_arguments(call))["path"].removesuffix(".txt")) for call in calls]
