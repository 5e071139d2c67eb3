"""Record a real model's answers to the capstone's questions, under four policies (chapter 15).

    uv run --group benchmarks python benchmarks/capstone_model.py

It needs `llama-server` on the PATH, and downloads SmolLM2-1.7B (3.4 GB). Every reply is saved as
it arrives, so you can stop the command and start it again. After a change to a policy, only the
requests that changed are sent.
"""

import argparse
import hashlib
import json
import resource
import subprocess
from collections.abc import Sequence
from pathlib import Path

from local_model import CACHE, fetch_weights, serving

from course_lib import History, Model, Reply, Usage, assistant, context_policy, text_of
from course_lib.agent.clients import OpenAIModel
from course_lib.agent.model import ToolChoice, ToolSchema
from course_lib.teaching.capstone import COURSE_POLICIES, SCENARIOS, score_policy

POLICIES = {
    "fit_to_budget": COURSE_POLICIES["fit_to_budget"],
    "compact": COURSE_POLICIES["compact"],
    "context_policy": context_policy,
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
        key = hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:16]
        if key not in self.replies:
            self.replies[key] = text_of(self.model.complete(messages).message)
            unfinished = self.path.with_suffix(".part")
            unfinished.write_text(json.dumps(self.replies), encoding="utf-8")
            unfinished.replace(self.path)
        return Reply(assistant(self.replies[key]), Usage(0, 0))


def four_bit_weights(cache: Path) -> Path:
    """On a CPU, 4-bit weights read a request about 1.5 times as fast as 8-bit weights."""
    source = fetch_weights("1.7B", cache)
    target = source.with_name(source.name.replace("Q8_0", "Q4_0"))
    if not target.exists():
        unfinished = target.with_suffix(".part")
        command = ["llama-quantize", "--allow-requantize", str(source), str(unfinished), "Q4_0"]
        subprocess.run(command, check=True, capture_output=True)
        unfinished.replace(target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder for the model")
    parser.add_argument("--only", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument("--seeds", nargs="+", default=["1"])
    arguments = parser.parse_args()
    with serving(four_bit_weights(arguments.cache), 4_096) as url:
        client = OpenAIModel("smollm2", url, max_tokens=32, options={"temperature": 0}, timeout=3600)
        model = SavedReplies(client, arguments.cache / "capstone-replies.json")
        for seed in arguments.seeds:
            for name in arguments.only:
                card = score_policy(POLICIES[name], seed, SCENARIOS[:3], model=model)
                print(f"{name}, seed {seed}: {card.pass_rate}", flush=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"The server used {(used.ru_utime + used.ru_stime) / 60:.1f} minutes of CPU time.")


if __name__ == "__main__":
    main()
