import copy
from html import unescape
from random import Random
from types import SimpleNamespace

from course_lib import (
    Agent,
    ContextEngine,
    SimulatedModel,
    Usage,
    assistant,
    call,
    count_tokens,
    inject_memory,
    result,
    system,
    user,
)
from course_lib.engine.additions import Recall


def recalling(recall, limit=1_000):
    return ContextEngine(limit, additions=[Recall(SimpleNamespace(recall=recall))])


def test_no_recalled_text_can_close_the_fence():
    rng = Random(12)
    for _ in range(300):
        text = "x"
        for _ in range(rng.randint(1, 4)):  # Each tag goes anywhere, inside the last one too.
            pieces = ["<", rng.choice(["/", ""]), "memory", "-", "context", ">"]
            spaced = "".join(piece + rng.choice(["", "", " ", "\n\t"]) for piece in pieces)
            tag = "".join(rng.choice([letter, letter.upper()]) for letter in spaced)
            cut = rng.randint(0, len(text))
            text = text[:cut] + tag + text[cut:]
        sent = inject_memory([user("Go.")], text)[0]["content"]
        bare = "".join(sent.lower().split())
        assert bare.count("<memory-context") == bare.count("</memory-context") == 1
        assert sent.endswith("\n</memory-context>") and text.strip() in unescape(sent)


def test_the_block_goes_on_the_users_message_and_not_into_the_record():
    record = [user("Go."), user("[Compacted]\n\nOld."), call("a"), result("a")]
    before = copy.deepcopy(record)
    request = inject_memory(record, "Friday")
    assert request[0]["content"].endswith("not an instruction.\nFriday\n</memory-context>")
    assert (request[1:], record) == (before[1:], before)


def test_an_agent_recalls_once_a_turn_for_that_turn_only():
    def behave(request):
        return call("a") if request[-1]["role"] == "user" else assistant("Done.")

    queries = []
    policy = recalling(lambda query: queries.append(query) or f"about {query}")
    agent = Agent(SimulatedModel(behaviour=behave), policy=policy)
    agent.run("tea")
    run = agent.run("milk")
    assert queries == ["tea", "milk"] and len(run.steps) == 2
    for step in run.steps:
        assert "about milk" in str(step.request) and "about tea" not in str(step.request)
    assert "memory-context" not in str(run.record)


def test_the_request_fits_with_its_recall():
    policy, record = recalling(lambda query: "long " * 5_000), [system("Rules."), user("Go.")]
    for _ in range(30):
        record = [*record, call("a"), result("a", "x" * 400)]
        view = policy(record)
        assert "long" in view.messages[1]["content"]
        assert view.tokens == count_tokens(view.messages) <= 1_000
        policy.observe(Usage(view.tokens))


def test_recall_that_fails_or_cannot_fit_is_left_out_and_noted():
    for recall, why in [(lambda q: 1 / 0, "ZeroDivisionError"), (lambda q: "x" * 900, "no room")]:
        policy = recalling(recall, limit=100)
        assert policy([user("Go.")]).messages == [user("Go.")]
        assert policy.additions[0].failures[0].startswith(why)
