"""The course's opening experiment: the same reading task with and without management."""

from typing import NamedTuple

from course_lib.agent.loop import Run
from course_lib.engine.policy import Policy
from course_lib.messages.types import History
from course_lib.teaching.scenarios import Scenario, reading_task
from course_lib.teaching.simulated import SimulatedModel
from course_lib.techniques.compaction import extract_summary
from course_lib.techniques.pipeline import ManageResult, manage_context

MAX_ROUNDS = 200
MAX_FILE_CHARS = 250_000


class Explosion(NamedTuple):
    """Three runs. `unlimited` has no window, so it shows how the raw run would have continued."""

    raw: Run
    unlimited: Run
    managed: Run
    window: int

    @property
    def refused_at(self) -> int | None:
        return self.raw.refused_at

    def rows(self) -> list[dict[str, int | None]]:
        """Request sizes from round 1 on. `managed` is None once that run has stopped."""
        managed = {step.round: step.tokens for step in self.managed.steps}
        return [
            {"round": step.round, "raw": step.tokens, "managed": managed.get(step.round)}
            for step in self.unlimited.steps[1:]
        ]


def growing_files(rounds: int = 20, growth: int = 200) -> Scenario:
    """File r holds `growth` × r characters. The tool registry cuts a result to 40,000."""
    if not 1 <= rounds <= MAX_ROUNDS:
        raise ValueError(f"rounds must be from 1 to {MAX_ROUNDS}, got {rounds}")
    most = MAX_FILE_CHARS // rounds
    if not 0 <= growth <= most:
        raise ValueError(f"growth must be from 0 to {most:,} for {rounds} rounds, got {growth:,}")
    return reading_task([growth * r for r in range(1, rounds + 1)])


def default_policy(record: History) -> ManageResult:
    """Chapter 06's pipeline with its default limits and the offline summariser."""
    return manage_context(record, extract_summary)


def run_explosion(
    rounds: int = 20, growth: int = 200, window: int = 8_192, policy: Policy = default_policy
) -> Explosion:
    """Read the same files three times: raw, raw with no window, and managed by `policy`."""
    scenario = growing_files(rounds, growth)

    def run(policy: Policy, window: int | None) -> Run:
        return scenario.run(policy, model=SimulatedModel(window), max_steps=rounds + 1)

    return Explosion(run(list, window), run(list, None), run(policy, window), window)
