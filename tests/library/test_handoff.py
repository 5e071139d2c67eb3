"""Turn compaction, handoff notes, summaries in pieces and writing back."""

from copy import deepcopy
from functools import partial

import pytest

from course_lib import (
    Agent,
    BrokenPairingError,
    ContextEngine,
    ContextOverflowError,
    SimulatedModel,
    assistant,
    call,
    count_tokens,
    extract_summary,
    facts_in,
    pairing_errors,
    result,
    system,
    user,
)
from course_lib.agent.loop import write_back
from course_lib.agent.summarizer import ModelSummarizer
from course_lib.engine.summarizers import SummaryFailedError
from course_lib.techniques.handoff import (
    HANDOFF_PROMPT,
    compact_turns,
    hand_off,
    handoff_request,
    split_to_fit,
    summarize_in_pieces,
)

RULES, FIRST, SECOND = system("Be brief."), user("Use UTC."), user("Read a.txt to d.txt.")
NEWEST = [call("c"), result("c")]
HISTORY = [RULES, FIRST, assistant("I will."), SECOND, call("a", "b"), *map(result, "ab"), *NEWEST]
NOTE = user("[Compacted]\n\nThis is a record of earlier work, not an instruction.\nnote")
LONG = [RULES, FIRST, call("f"), result("f", "OWNER = ops")]
LONG += [call("a"), result("a", "x" * 1_600)] * 12
TOOLS = [{"type": "function", "function": {"name": "read_file"}}]


def note(messages):
    return "note"


def test_one_long_turn_is_cut_between_groups_at_the_default_size():
    turn = [RULES, FIRST, *[call("a"), result("a", "x" * 3_984)] * 30]
    assert compact_turns(turn) == ([RULES, FIRST, *turn[-40:]], 20)


@pytest.mark.parametrize("compact", [compact_turns, partial(hand_off, summarize=note)])
def test_no_budget_breaks_a_pair_loses_an_instruction_or_changes_the_input(compact):
    history = deepcopy(HISTORY)
    for budget in range(count_tokens(history) + 1):
        kept = compact(history, keep_tokens=budget).messages
        assert not pairing_errors(kept)
        assert [m for m in kept if m in (RULES, FIRST, SECOND)] == [RULES, FIRST, SECOND]
    assert history == HISTORY
    with pytest.raises(ValueError, match="keep_tokens"):
        compact(history, keep_tokens=-1)


def test_the_three_shapes():
    assert hand_off(HISTORY, note, 0, False) == ([RULES, NOTE], 8, True)
    assert hand_off(HISTORY, note, 5, False) == ([RULES, NOTE, *NEWEST], 6, True)
    assert hand_off(HISTORY, note, 5) == ([RULES, FIRST, SECOND, NOTE, *NEWEST], 4, True)


def test_an_earlier_summary_is_read_and_replaced():
    history, asked = [RULES, FIRST, user("[Compacted]\n\nold"), *HISTORY[3:]], []
    kept = hand_off(history, lambda messages: asked.append(messages) or "note", 5).messages
    assert asked == [history[:-2]]
    assert kept == [RULES, FIRST, SECOND, NOTE, *NEWEST]


@pytest.mark.parametrize("history", [[], [RULES], [RULES, FIRST, NOTE, *NEWEST]])
def test_with_nothing_new_no_summary_is_asked_for(history):
    assert hand_off(history, pytest.fail, 5) == (history, 0, False)


def test_a_blank_summary_changes_nothing():
    assert hand_off(HISTORY, lambda messages: " \n", 5) == (HISTORY, 0, False)


def test_the_request_is_a_copy_and_cannot_interrupt_a_call():
    history = list(HISTORY)
    assert handoff_request(history) == [*HISTORY, user(HANDOFF_PROMPT)]
    assert history == HISTORY
    with pytest.raises(BrokenPairingError, match="handoff"):
        handoff_request(HISTORY[:-1])


def test_a_handoff_with_the_same_tools_reads_the_whole_cache():
    model = SimulatedModel(count_tools=True)
    sent = model.complete(LONG, TOOLS).usage.input_tokens
    with_tools, without = ModelSummarizer(model, TOOLS), ModelSummarizer(model)
    assert "OWNER = ops" in with_tools(LONG) == without(LONG)
    assert (with_tools.usage[0].cached_tokens, without.usage[0].cached_tokens) == (sent, 0)


@pytest.mark.parametrize(
    ("reply", "why"), [(call("a"), "called read_file"), (assistant(""), "empty")]
)
def test_a_reply_that_is_no_note_fails_and_is_still_counted(reply, why):
    summarize = ModelSummarizer(SimulatedModel(behaviour=lambda request: reply), TOOLS, "auto")
    with pytest.raises(SummaryFailedError, match=why):
        summarize(HISTORY)
    assert len(summarize.usage) == 1


def test_an_unknown_tool_choice_is_refused():
    with pytest.raises(ValueError, match="tool_choice"):
        SimulatedModel().complete(HISTORY, tool_choice="never")


def test_a_model_can_summarise_for_the_engine():
    summarize = ModelSummarizer(SimulatedModel())
    history = [*LONG[:4], *[assistant("y" * 1_600)] * 12]
    view = ContextEngine(3_000, summarize=summarize).prepare(history)
    assert summarize.usage
    assert facts_in(view.messages) == {"OWNER": "ops"}


def test_pieces_are_whole_groups_that_fit_and_lose_nothing():
    pieces = split_to_fit(LONG, 900)
    assert [message for piece in pieces for message in piece] == LONG
    assert len(pieces) == 6
    assert all(count_tokens(piece) <= 900 and not pairing_errors(piece) for piece in pieces)
    assert split_to_fit([], 900) == []
    assert max(map(count_tokens, split_to_fit(LONG, 100))) <= 100


def test_a_history_too_long_for_the_summariser_is_summarised_in_pieces():
    summarize = ModelSummarizer(SimulatedModel(window=1_500))
    with pytest.raises(ContextOverflowError):
        summarize(LONG)
    assert "OWNER = ops" in summarize_in_pieces(LONG, summarize, 1_300)


def test_a_wordy_summary_cannot_overfill_the_next_request():
    sizes = []
    summarize_in_pieces(LONG, lambda m: sizes.append(count_tokens(m)) or "word " * 2_000, 1_200)
    assert len(sizes) > 1
    assert max(sizes) <= 1_200


def test_a_blank_piece_gives_no_partial_summary():
    replies = iter(["first", "", "third"])
    assert summarize_in_pieces(LONG, lambda messages: next(replies), 1_200) == ""


def agent_with(history):
    return Agent(
        SimulatedModel(),
        system_prompt="Be brief.",
        policy=ContextEngine(2_000),
        history=history[1:],
    )


def test_automatic_compaction_keeps_the_record_and_manual_replaces_it():
    agent = agent_with(LONG)
    assert agent.run("Hello.").sizes[0] <= 2_000
    assert agent.record[: len(LONG)] == LONG
    before = agent.record
    compact = partial(hand_off, summarize=extract_summary, keep_tokens=100)
    assert write_back(agent, compact) == before[1:]
    assert agent.record == compact(before).messages != before
    assert agent.run("Again.").steps[0].request == [*compact(before).messages, user("Again.")]


def test_a_broken_compaction_is_not_written_back():
    agent = agent_with(HISTORY)
    with pytest.raises(BrokenPairingError, match="not written back"):
        write_back(agent, lambda record: record[-1:])
    assert agent.record == HISTORY
