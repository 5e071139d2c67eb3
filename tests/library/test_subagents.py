from functools import partial

import pytest

from course_lib import (
    Agent,
    Notes,
    SimulatedModel,
    ToolRegistry,
    as_transcript,
    assistant,
    facts_in,
    pairing_errors,
    result,
    tool_call,
    trim_history,
    user,
)
from course_lib.agent.subagents import SubAgents
from course_lib.locks import LockedError
from course_lib.teaching.lessons.research import (
    Research,
    Team,
    hand_out,
    read_inline,
    research_task,
    take_notes,
)
from course_lib.techniques.delegation import delegate
from course_lib.visuals.research import bills_chart

WAYS = ("inline", "sub-agents", "traces pasted", "notes")


def research(way, task, window=None, *, delegate=delegate, notes_policy=None):
    """Chapter 11's four ways, built from the library's SubAgents and Notes."""
    team = Team(task, window)
    if way == "inline":
        return Research(team.run(team.agent(read_inline, [team.read_file])), [])
    if way == "notes":
        policy = notes_policy or partial(trim_history, max_messages=3)
        tools = [team.read_file, *Notes().all()]
        return Research(team.run(team.agent(take_notes, tools, policy)), [])
    readers = SubAgents(
        lambda: team.agent(read_inline, [team.read_file]),
        delegate=delegate if way == "sub-agents" else paste_trace,
    )
    return Research(team.run(team.agent(hand_out, [readers.ask_subagent])), readers.runs)


def paste_trace(call_id, brief, subagent, max_chars):
    return result(call_id, as_transcript(subagent([user(brief)])[1:]))


def saying(reply, window=8_192, **options):
    return Agent(SimulatedModel(window, lambda request: reply), **options)


@pytest.fixture(scope="module")
def ways():
    return {way: research(way, research_task()) for way in WAYS}


def test_each_subagent_sees_only_its_own_brief():
    team = SubAgents(lambda: saying(assistant(" Done. ")))
    assert [team.ask_subagent(brief) for brief in ("One.", "Two.")] == ["Done.", "Done."]
    assert [run.steps[0].request[1:] for run in team.runs] == [[user("One.")], [user("Two.")]]


def test_a_long_answer_is_clipped_but_kept_in_the_run():
    team = SubAgents(lambda: saying(assistant("x" * 9_000)), max_chars=300)
    assert len(team.ask_subagent("Go.")) <= 300
    assert len(team.runs[0].answer) == 9_000


def test_a_subagent_out_of_steps_gives_no_answer():
    team = SubAgents(lambda: saying(assistant("Looking.", tool_call("a")), max_steps=2))
    assert team.ask_subagent("Go.") == "Error: the sub-agent gave no answer."


def test_an_agent_is_not_used_twice():
    agent = saying(assistant("Done."))
    team = SubAgents(lambda: agent)
    assert team.ask_subagent("One.") == "Done."
    assert "must make a new agent" in team.ask_subagent("Two.")


def test_agents_that_delegate_to_each_other_stop():
    def pass_it_on(request):
        if request[-1]["role"] == "tool":
            return assistant(request[-1]["content"])
        return assistant(None, tool_call("a", "ask_subagent", brief="You do it."))

    team = SubAgents(
        lambda: Agent(SimulatedModel(None, pass_it_on), ToolRegistry([team.ask_subagent])),
        max_runs=4,
    )
    assert "limit of 4 sub-agents" in team.ask_subagent("Go.")
    assert len(team.runs) == 4


def test_an_unsolved_exercise_is_reported_before_any_run():
    def locked(*arguments):
        raise LockedError("11_delegate")

    with pytest.raises(LockedError):
        research("sub-agents", research_task(1), delegate=locked)


def test_ctrl_c_is_not_turned_into_a_result():
    def interrupted(messages):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        delegate("a", "Go.", interrupted)


def test_every_way_gives_the_same_answer(ways):
    (answer,) = {outcome.parent.answer for outcome in ways.values()}
    assert answer.count(" = ") == 6
    assert "QUEUE_LIMIT = 10,000 jobs" in answer


def test_peaks_and_bills(ways):
    assert {way: (r.peak, r.total, r.cost) for way, r in ways.items()} == {
        "inline": (9_297, 89_604, 20_548),
        "sub-agents": (281, 34_506, 17_490),
        "traces pasted": (9_640, 53_221, 29_649),
        "notes": (662, 12_291, 15_364),
    }
    assert "sub-agents: 34,506 and 17,490" in bills_chart(ways).alt


def test_what_was_not_asked_for_does_not_come_back(ways):
    sees = [w for w, r in ways.items() if "LOGIN_RISK" in facts_in(r.parent.steps[-1].request)]
    assert sees == ["inline", "traces pasted"]


def test_only_answers_and_notes_fit_the_window():
    outcomes = [research(way, research_task(), 8_192).parent.outcome for way in WAYS]
    assert outcomes == ["refused", "finished", "refused", "finished"]


def test_the_parent_outlives_subagents_that_overflow():
    parent = research("sub-agents", research_task(20), 8_192).parent
    assert (parent.outcome, pairing_errors(parent.record)) == ("finished", [])
    assert "failed: 400 prompt is too long" in parent.record[3]["content"]
    assert parent.answer.count("I could not find") == 6


def test_notes_without_forgetting_only_add(ways):
    assert research("notes", research_task(), notes_policy=list).peak > ways["inline"].peak


@pytest.mark.parametrize("way", WAYS)
def test_one_empty_file_a_topic_still_holds_the_facts(way):
    assert research(way, research_task(1, 0)).parent.answer.count(" = ") == 6


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="files must be from 1 to 30"):
        research_task(0)
    with pytest.raises(TypeError, match="brief must be a string"):
        delegate("a", None, list)
