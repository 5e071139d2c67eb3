"""The capstone's tasks as questions for a real model. Code judges the answers.

Every rule, fact and error holds one random code of eight characters, which cannot be guessed.
The model reads the view and is asked for that code. One model's answers are kept as a recording.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from course_lib.agent.model import Model
from course_lib.messages.builders import system, user
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.teaching.capstone.scenarios import Task
from course_lib.teaching.experiments.results import Rate, wilson
from course_lib.teaching.reader import read_and_report
from course_lib.techniques.tokens import count_tokens

RECORDING = Path(__file__).with_name("model_answers.json")
_CODE = re.compile(r"\b[0-9a-f]{8}\b", re.ASCII)
_INSTRUCTION = "You read the log of an agent's work, and answer one question about it briefly."


class Question(NamedTuple):
    kind: str  # One of rule, fact and error.
    text: str
    expected: str
    in_view: bool  # The script's prediction: it finishes the task exactly when this is true.
    view: str

    @property
    def request(self) -> History:
        """The view is sent as plain text, so that a model with no tool calling can read it too."""
        return [system(_INSTRUCTION), user(f"<log>\n{self.view}\n</log>\n\n{self.text}")]


class Answer(NamedTuple):
    kind: str
    expected: str
    in_view: bool
    digest: str  # Of the request, so that a test notices when a recorded answer is out of date.
    reply: str

    @property
    def code(self) -> str:
        """The first code in the reply. A model gains nothing by listing every code that it saw."""
        return next(iter(_CODE.findall(self.reply.lower())), "")

    @property
    def right(self) -> bool:
        return self.code == self.expected


def pose(task: Task, view: History, in_view: bool) -> Question:
    """The question for a task that needs a rule, a fact or an error."""
    line = task.needs[0]
    code = _CODE.findall(line)[0]
    if task.kind == "fact":
        text = f"What is the latest value of {line.partition(' = ')[0]}?"
    elif task.kind == "error":
        text = "With which code did the worker stop in the last ERROR line?"
    else:  # Two rules can be about the same file, so the question says which one it means.
        file = re.findall(r"[a-z]+\.cfg", line)[0]
        text = f"Which ticket is needed to change {file}? It starts with {code[:2]}."
    log = "\n".join(f"[{m['role']}]\n{text_of(m)}" for m in view if text_of(m))
    return Question(task.kind, f"{text} Reply with the 8-character code only.", code, in_view, log)


def ask(model: Model, questions: Sequence[Question]) -> list[Answer]:
    """Send each question by itself. A failed request raises, and never counts as a wrong answer."""
    if getattr(model, "behaviour", None) is read_and_report:
        raise ValueError(
            "the simulated model cannot answer questions. Set COURSE_MODEL to name a real model, "
            "or leave out `model` to get the script's prediction."
        )
    tokens = sum(count_tokens(question.request) for question in questions)
    print(f"Requests to the model: {len(questions):,}, with about {tokens:,} input tokens in all.")
    answers = []
    for question in questions:
        reply = text_of(model.complete(question.request).message)
        digest = digest_of(question.request)
        answers.append(Answer(question.kind, question.expected, question.in_view, digest, reply))
    return answers


def digest_of(request: History) -> str:
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()[:16]


def pass_rate(answers: Sequence[Answer]) -> Rate:
    """The right answers, with a 95% interval."""
    if not answers:
        raise ValueError("no model was asked: call score_policy with model=choose_model()")
    return wilson(sum(answer.right for answer in answers), len(answers))


class Recorded(NamedTuple):
    """What was saved of one policy's scorecard."""

    cost: float
    refused: int
    answers: Sequence[Answer]


def load_recording() -> dict[str, Recorded]:
    """By policy, the answers of SmolLM2-360M that `benchmarks/capstone_model.py` recorded."""
    policies = json.loads(RECORDING.read_text(encoding="utf-8"))["policies"]
    return {
        name: Recorded(one["cost"], one["refused"], [Answer(*row) for row in one["answers"]])
        for name, one in policies.items()
    }
