"""Record a real model's answers to the capstone's questions, under four policies (chapter 15).

    uv run --group benchmarks python benchmarks/capstone_model.py

It needs `llama-server` on the PATH, and downloads SmolLM2-360M (720 MB). Every reply is saved as
it arrives, so you can stop the command and start it again. After a change to a policy, only the
requests that changed are sent.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from local_model import CACHE, fetch_weights, serving

from course_lib import History, Model, Reply, Usage, assistant, context_policy, text_of
from course_lib.agent.clients import OpenAIModel
from course_lib.agent.model import ToolChoice, ToolSchema
from course_lib.teaching.capstone import COURSE_POLICIES, SCENARIOS, score_policy
from course_lib.teaching.capstone.questions import RECORDING, digest_of
from course_lib.text_files import write_atomically

SEED, PLAYED = 1, SCENARIOS[:3]
POLICIES = {
    "context_policy": context_policy,
    "compact": COURSE_POLICIES["compact"],
    "fit_to_budget": COURSE_POLICIES["fit_to_budget"],
    "ContextEngine": COURSE_POLICIES["ContextEngine"],
}


class SavedReplies:
    """A model that sends each request only once, and keeps the replies in a file."""

    def __init__(self, model: Model, path: Path) -> None:
        self.model, self.path = model, path
        self.replies = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}

    def complete(
        self,
        messages: History,
        tools: Sequence[ToolSchema] = (),
        *,
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        key = digest_of(messages)
        if key not in self.replies:
            self.replies[key] = text_of(self.model.complete(messages).message)
            write_atomically(self.path, json.dumps(self.replies))
        return Reply(assistant(self.replies[key]), Usage(0, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder for the model")
    parser.add_argument("--size", choices=["135M", "360M", "1.7B"], default="360M")
    arguments = parser.parse_args()
    weights, policies = fetch_weights(arguments.size, arguments.cache), {}
    with serving(weights, 4_096) as url:
        client = OpenAIModel("smollm2", url, max_tokens=32, options={"temperature": 0})
        model = SavedReplies(client, weights.with_suffix(".replies.json"))
        for name, policy in POLICIES.items():
            card = score_policy(policy, SEED, PLAYED, model=model)
            print(f"{name}: {card.pass_rate}", flush=True)
            policies[name] = {"cost": card.cost, "refused": card.refused, "answers": card.answers}
    recording = {"model": weights.stem, "seed": SEED, "scenarios": PLAYED, "policies": policies}
    RECORDING.write_text(json.dumps(recording) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
