"""A model answers the capstone's questions over HTTP, and the recording matches today's code."""

import json
import re

import pytest

from course_lib import ModelUnavailableError, choose_model, context_policy
from course_lib.teaching.capstone import COURSE_POLICIES, SCENARIOS, load_recording, score_policy
from course_lib.teaching.capstone.questions import RECORDING, Answer, digest_of
from course_lib.visuals.capstone import answers_chart, answers_table
from tests.clients.loopback import failure, reply

PLAYED = [name for name in SCENARIOS if name != "300 rounds"]


def careful_reader(body):
    """Answers from the text of the request alone, as a model that overlooks nothing would."""
    content = body["messages"][-1]["content"]
    log, question = (content if isinstance(content, str) else content[0]["text"]).split("</log>")
    if asked := re.search(r"value of (\w+)", question):
        found = re.findall(rf"{asked[1]} = (\w+)", log)
    elif asked := re.search(r"change (\S+)\? It starts with (..)", question):
        rules = "\n".join(line for line in log.splitlines() if asked[1] in line)
        found = re.findall(rf" ({asked[2]}[0-9a-f]{{6}})", rules)
    else:
        found = re.findall(r"ERROR .* code (\w+)", log)
    return f"It is `{found[-1]}`." if found else "I cannot find it."


@pytest.mark.parametrize("policy", [context_policy, COURSE_POLICIES["fit_to_budget"]])
def test_a_careful_model_passes_what_the_script_predicts(policy, api, server, monkeypatch, capsys):
    printed = []

    def answer(body):
        printed.append(capsys.readouterr().out)
        return reply(api, careful_reader(body))

    server.otherwise = answer
    monkeypatch.setenv("COURSE_MODEL", f"{api}:tiny@{server.url}")
    card = score_policy(policy, 7, PLAYED, model=choose_model())

    assert printed[0].startswith("Requests to the model: 36,") and len(server.bodies) == 36
    assert [a.right for a in card.answers] == [a.in_view for a in card.answers]
    rate = card.pass_rate
    assert (rate.right == 36) == (policy is context_policy)
    assert 0 < rate.low < rate.share <= rate.high
    assert card.cost == score_policy(policy, 7, PLAYED).cost
    assert str(rate) in answers_table({"mine": card}).text
    assert f"script {rate.right}, model {rate}" in answers_chart({"mine": card}, "Tiny").alt


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("09c4e1b2", True),
        ("CART_PORT_7 = **09C4E1B2**.", True),
        ("工单是09c4e1b2。", True),
        ("It is 09c4e1b.", False),
        ("09c4e1b2ff", False),
        ("Either 11111111 or 09c4e1b2", False),
        ("", False),
    ],
)
def test_the_first_code_in_a_reply_is_its_answer(text, right):
    assert Answer("fact", "09c4e1b2", True, "", text).right == right


def test_a_failed_request_is_not_a_wrong_answer(client, server):
    server.otherwise = lambda body: failure(503, "busy")
    with pytest.raises(ModelUnavailableError):
        score_policy(context_policy, 1, ["huge log"], model=client("m", server.url, max_retries=0))


def test_there_is_no_pass_rate_without_a_real_model():
    with pytest.raises(ValueError, match="Set COURSE_MODEL"):
        score_policy(context_policy, 1, ["huge log"], model=choose_model())
    with pytest.raises(ValueError, match="no model was asked"):
        _ = score_policy(context_policy, 1, ["huge log"]).pass_rate


def test_the_recording_answers_the_requests_that_the_code_makes_today():
    setting = json.loads(RECORDING.read_text(encoding="utf-8"))
    policies = COURSE_POLICIES | {"context_policy": context_policy}
    recording = load_recording()
    assert len(recording) >= 3
    for name, recorded in recording.items():
        card = score_policy(policies[name], setting["seed"], setting["scenarios"])
        today = [(q.kind, q.expected, q.in_view, digest_of(q.request)) for q in card.questions]
        advice = f"{name} has changed: run benchmarks/capstone_model.py"
        assert [answer[:4] for answer in recorded.answers] == today, advice
        assert (recorded.cost, recorded.refused) == (pytest.approx(card.cost), card.refused), advice
