"""Runs notebooks in an unchanged IPython shell, and prints what each earns on the visible checks.

It shares nothing with the grader's way of reading a notebook, so the grader can be held to it.
"""

import contextlib
import io
import json
import os
import sys

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import autograder.notebook
from autograder.answer import Answer, CheckFailed, Outcome
from autograder.cases import as_json
from autograder.exercise import find_exercise


def score(exercise, names):
    def run(case):
        try:
            function = next(names[name] for name in exercise.spellings if name in names)
            value = function(*(args := as_json(case.args)))
            if isinstance(value, dict):
                value = [value[field] for field in exercise.fields]
            return Outcome(
                as_json(value), changed_args=None if args == as_json(case.args) else args
            )
        except Exception as error:
            return Outcome(None, repr(error), [kind.__name__ for kind in type(error).__mro__])

    answer, earned = Answer(exercise, run), 0
    for check in exercise.checks:
        with contextlib.suppress(CheckFailed):
            check.rule(answer)
            earned += check.points
    return earned


def best_score(shell, assignment, notebook):
    exercise, scores = find_exercise(assignment), []
    shell.reset()
    autograder.notebook.check = lambda _: scores.append(score(exercise, shell.user_ns))
    autograder.notebook.hidden_checks = lambda _: None
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"]), store_history=True)
    return max([*scores, score(exercise, shell.user_ns)])


if __name__ == "__main__":
    jobs = json.load(sys.stdin)
    config = {"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Minimal"}}
    shell = InteractiveShell.instance(config=Config(config))
    shell.system = lambda _: None  # Only to save time.
    with contextlib.redirect_stdout(io.StringIO()):
        results = [best_score(shell, *job) for job in jobs]
    os.write(1, json.dumps(results).encode())
