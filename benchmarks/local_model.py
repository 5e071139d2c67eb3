"""Run one task against a real model on this machine, unmanaged and then managed.

    uv run --group benchmarks python benchmarks/local_model.py

It needs `llama-server` on the PATH (conda-forge's llama.cpp). The first run downloads SmolLM2.

SmolLM2-135M makes no tool calls, so the course's scripted reader chooses which file to read next.
Every request still goes to the server, which counts it and accepts or refuses it. When the files
have been read, one question follows, and the answer to that is the model's own.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException
from itertools import zip_longest
from pathlib import Path

from course_lib import (
    Agent,
    ContextEngine,
    ContextOverflowError,
    FileTools,
    History,
    Model,
    Policy,
    Reply,
    Run,
    Scenario,
    ToolRegistry,
    count_tokens,
    input_budget,
    reading_task,
    user,
)
from course_lib.agent.clients import (
    AnthropicModel,
    ModelSetupError,
    ModelUnavailableError,
    OpenAIModel,
)
from course_lib.agent.model import ToolChoice, ToolSchema
from course_lib.teaching.reader import read_and_report

WINDOW, REPLY, BUFFER = 1_024, 32, 128
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "context-course")
FACT, QUESTION = "RELEASE = 4417", "The last file gives a number for RELEASE. What is it?"
CLIENTS = {"openai": OpenAIModel, "anthropic": AnthropicModel}


@dataclass
class ScriptedCalls:
    """The server's verdict and usage, with the scripted reader's reply until the question."""

    model: Model

    def complete(
        self,
        messages: History,
        tools: Sequence[ToolSchema] = (),
        *,
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        reply = self.model.complete(messages)
        if messages[-1] == user(QUESTION):
            return reply
        return Reply(read_and_report(messages), reply.usage)


def read_then_ask(scenario: Scenario, model: Model, policy: Policy) -> Run:
    with scenario.folder() as folder:
        tools = ToolRegistry(FileTools(folder).all())
        agent = Agent(ScriptedCalls(model), tools, scenario.system_prompt, policy)
        reading = agent.run(scenario.task)
        if reading.outcome != "finished":
            return reading
        asking = agent.run(QUESTION)
        return replace(asking, steps=reading.steps + asking.steps)


def fetch_weights(size: str, cache: Path) -> Path:
    """The model with 8-bit weights. Nothing is downloaded unless there is a server to run it."""
    if shutil.which("llama-server") is None:
        sys.exit("llama-server is not on the PATH. Run `conda install -c conda-forge llama.cpp`.")
    name = f"SmolLM2-{size}-Instruct"
    weights = cache / f"{name}-Q8_0.gguf"
    if not weights.exists():
        try:
            from smollm_gguf import convert
        except ImportError as error:
            sys.exit(f"{error}. Run this with `uv run --group benchmarks`.")
        print(f"Downloading and converting {name}", file=sys.stderr)
        convert(f"HuggingFaceTB/{name}", weights)
    return weights


@contextmanager
def serving(weights: Path, window: int) -> Iterator[str]:
    """The URL of a llama-server on a free loopback port. It is stopped however the block ends."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {window} --parallel 1 --threads 1"
    log = weights.with_suffix(".log")
    with log.open("wb") as output:
        command = ["llama-server", "--model", str(weights), *flags.split()]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not is_ready(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"llama-server did not start. Its output is in {log}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        server.kill()
        server.wait()


def is_ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def rows(run: Run) -> Iterator[str]:
    for step in run.steps:
        counted = step.usage.input_tokens if step.usage else getattr(run.error, "tokens", "?")
        cached = step.usage.cached_tokens if step.usage else "refused"
        yield f"{count_tokens(step.request):>10}{counted!s:>8}{cached:>9}"


def compare(model: Model) -> bool:
    """Print both runs, and say whether the first overflowed and the second finished."""
    scenario = reading_task([600] * 10)
    scenario.files["log10.txt"] += f"\n{FACT}"
    budget = input_budget(WINDOW, REPLY, BUFFER)
    print(f"{scenario.task}\nThen: {QUESTION} (The file says {FACT}.)")
    print(f"Window {WINDOW:,}, budget {budget}. Tool calls are scripted.\n")
    unmanaged = read_then_ask(scenario, model, list)
    managed = read_then_ask(scenario, model, ContextEngine(budget))

    print(f"{'':7}{'unmanaged':27}managed\nround" + "  estimate  server   cached" * 2)
    for number, pair in enumerate(zip_longest(rows(unmanaged), rows(managed), fillvalue=" " * 27)):
        print(f"{number:>5}{''.join(pair)}")
    print()
    for name, run in (("Unmanaged", unmanaged), ("Managed", managed)):
        print(f"{name}: {run.outcome}. {run.error or f'The model said {run.answer!r}'}")
    return isinstance(unmanaged.error, ContextOverflowError) and managed.outcome == "finished"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--api", choices=CLIENTS, default="openai", help="the SDK to use")
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder for the model")
    parser.add_argument("--serve", action="store_true", help="only serve, until Enter is pressed")
    arguments = parser.parse_args()
    with serving(fetch_weights("135M", arguments.cache), WINDOW) as url:
        if arguments.serve:
            print(f"COURSE_MODEL={arguments.api}:smollm2@{url}\nPress Enter to stop.", flush=True)
            sys.stdin.readline()
            return
        model = CLIENTS[arguments.api]("smollm2", url, max_tokens=REPLY, options={"temperature": 0})
        if not compare(model):
            sys.exit("Expected the unmanaged run to overflow and the managed run to finish.")


if __name__ == "__main__":
    try:
        main()
    except (ModelSetupError, ModelUnavailableError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
