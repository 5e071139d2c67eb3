"""The checks must notice every small change to a solution, or its answers file must say why not.

An excuse in hidden/answers/FUNCTION.toml gives each changed line, as this test prints it:

    [[equivalent]]
    reason = "Only the wording of an error changes."
    lines = ['raise ValueError(None)']

An exercise with no single right result opts out, with its reason: `no_mutants = "..."`.
"""

from contextlib import closing

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

from autograder.answer import Answer, CheckFailed
from autograder.authoring.answers import answer_tables, solution_source
from autograder.exercise import all_exercises
from autograder.grading.intake.files import Cell
from autograder.grading.intake.program import find_program
from autograder.grading.loader import Loader, Setup
from autograder.grading.runner import Runner


def nodes_under(node):
    if not isinstance(node, cst.Annotation):
        yield node
        for child in node.children:
            yield from nodes_under(child)


def mutants_of(source):
    """Each change that mutmut's operators make to a default or between the solution markers."""
    wrapper = MetadataWrapper(cst.parse_module(source))
    places, function = wrapper.resolve(PositionProvider), wrapper.module.body[0]
    student_lines, inside = set(), False
    for number, line in enumerate(source.splitlines(), 1):
        inside = "### BEGIN SOLUTION" in line or (inside and "### END SOLUTION" not in line)
        if inside:
            student_lines.add(number)
    parameters = [*function.params.params, *function.params.kwonly_params]
    nodes = [node for one in parameters if one.default for node in nodes_under(one.default)]
    nodes += [n for n in nodes_under(function.body) if places[n].start.line in student_lines]
    mutants = (
        wrapper.module.deep_replace(node, changed).code
        for node in nodes
        for kind, *_, operator in mutation_operators
        if isinstance(node, kind)
        for changed in operator(node)
    )
    return [mutant for mutant in dict.fromkeys(mutants) if mutant != source]


def changed_line(source, mutant):
    pairs = zip(source.splitlines(), mutant.splitlines(), strict=False)
    return next(new.strip() for old, new in pairs if old != new)


def survives(grader, exercise, code):
    """Stops at the first failed check, because an endless loop runs out the clock in each."""
    program = find_program([Cell(1, code)], exercise.spellings, exercise.given)
    with closing(Runner(Loader(Setup(exercise), program), grader.sandbox)) as runner:
        answer = Answer(exercise, runner.run)
        try:
            for check, _ in grader.checks(exercise):
                check.rule(answer)
        except CheckFailed:
            return False
    return True


EXACT = [e for e in all_exercises() if not answer_tables(e).get("no_mutants", "").strip()]


@pytest.mark.parametrize("exercise", EXACT, ids=lambda e: e.assignment)
@pytest.mark.slow
def test_every_mutant_is_killed_or_excused(grader, exercise, monkeypatch):
    monkeypatch.setattr("autograder.answer.SHRINKING_CALLS", 0)  # It changes no verdict.
    source = solution_source(exercise)
    mutants = mutants_of(source)
    assert mutants
    assert survives(grader, exercise, source)

    survivors = [changed_line(source, m) for m in mutants if survives(grader, exercise, m)]
    print(f"{exercise.assignment}: {len(mutants)} mutants, {len(survivors)} survived")
    excuses = answer_tables(exercise).get("equivalent", [])
    assert all(excuse["reason"].strip() for excuse in excuses)
    excused = {line for excuse in excuses for line in excuse["lines"]}
    unexcused = [line for line in survivors if line not in excused]
    assert not unexcused, "\n".join(["Add a case or an excuse for each of:", *unexcused])
    assert excused - set(survivors) == set(), "these excuses are no longer needed"
