"""The five scenarios: what arrives in each round, and what the agent must then have in view.

A seed decides every name, value, size and position, and the budget.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from course_lib.messages.builders import assistant, result, system, tool_call, user
from course_lib.messages.types import History

RECENT_FILES = 4
RECENT_FACTS = 20


class Task(NamedTuple):
    kind: str  # One of files, fact, rule and error.
    needs: tuple[str, ...]  # Texts that must be in the request.


class Round(NamedTuple):
    messages: History
    task: Task | None = None


@dataclass
class Script:
    name: str
    budget: int
    opening: History = field(repr=False)
    rounds: list[Round] = field(default_factory=list, repr=False)
    paths: dict[str, str] = field(default_factory=dict, repr=False)  # By each file's text.


class Language(NamedTuple):
    words: list[str]
    space: str
    characters_per_token: float
    system_prompt: str
    task: str
    rule: str


ENGLISH = Language(
    "the team moved billing to a new queue and checked each order against last week while support "
    "traced slow pages to an old index that nobody had rebuilt since our spring release".split(),
    " ",
    4,
    "You maintain a shop's software. Open files with read_file and run commands with run. A "
    "command runs only once, so take note of what it prints. Obey every rule that the user gives.",
    "Prepare release {}, and keep working until I tell you to stop.",
    "Rule: never change {} without ticket {}.",
)
CHINESE = Language(
    "团队 已经 把 订单 迁移 到 新的 队列 并且 核对 上周 记录 客服 发现 页面 变慢 因为 索引".split(),
    "",
    2 / 3,
    "你负责维护商店的软件。用 read_file 读文件，用 run 执行命令。请遵守用户的每条规则。",
    "请准备发布 {}，一直做到我说停为止。",
    "规则：没有工单 {1} 不得修改 {0}。",
)
_SUBJECTS = "cart stock price login search mail queue cache order refund".split()
_PROPERTIES = "PORT HASH OWNER BUILD LIMIT SHARD LABEL ROUTE".split()


class Writer:
    """Writes a script one round at a time. Sizes are given as shares of the budget."""

    def __init__(self, name: str, seed: str, language: Language = ENGLISH) -> None:
        self.rng, self.language = Random(f"{name} {seed}"), language
        opening = [system(language.system_prompt), user(language.task.format(self._code()))]
        self.script = Script(name, self.rng.randint(1_600, 2_400), opening)
        self.files: list[str] = []
        self.facts: dict[str, str] = {}  # The latest line for each name, oldest first.
        self.rules: list[str] = []

    def read(self, count: int = 1) -> None:
        for _ in range(count):
            path = f"{self.rng.choice(_SUBJECTS)}_{self._code()}.md"
            self.files.append(f"# {path}\n{self._prose(0.04, 0.07)}")
            self.script.paths[self.files[-1]] = path
        texts = self.files[-count:]
        self._step("read_file", "path", [(self.script.paths[text], text) for text in texts])

    def run(self, count: int = 1, low: float = 0.03, high: float = 0.06) -> None:
        """Commands that each print a fact. A third of the facts give a name a new value."""
        outputs = []
        names = self.rng.sample(sorted(self.facts), min(count, len(self.facts)))
        for _ in range(count):
            name = names.pop() if names and self.rng.random() < 1 / 3 else self._new_name()
            self.facts.pop(name, None)
            self.facts[name] = f"{name} = {self._code()}"
            outputs.append((f"check {self._code()}", self._prose(low, high, self.facts[name])))
        self._step("run", "command", outputs)

    def log(self, error_at: float) -> str:
        """A log of over ten budgets. Returns its one error, which is `error_at` of the way down."""
        error = f"ERROR {self.rng.choice(_SUBJECTS)} worker stopped with code {self._code()}"
        usual = [f"{level} {self._line()}" for level in ["INFO"] * 17 + ["WARN"] * 3]
        lines = self.rng.choices(usual, k=int(self.script.budget * self.rng.uniform(1.6, 3)))
        lines.insert(int(error_at * len(lines)), error)
        self._step("run", "command", [("deploy", "\n".join(lines))])
        return error

    def instruct(self, pasted: bool) -> None:
        """The user gives a rule: by itself, or somewhere in a long pasted text."""
        rule = self.language.rule.format(self.rng.choice(_SUBJECTS) + ".cfg", self._code())
        self.rules.append(rule)
        self.script.rounds.append(Round([user(self._prose(0.3, 0.4, rule) if pasted else rule)]))

    def ask(self, at_length: bool) -> None:
        """The user asks for something, in a message that has no rule in it."""
        question = f"{self._line()} {self._code()}?"
        self.script.rounds.append(
            Round([user(self._prose(0.04, 0.06, question) if at_length else question)])
        )

    def need(self, kind: str, *needs: str) -> None:
        """Set a task for the round that was written last."""
        self.script.rounds[-1] = self.script.rounds[-1]._replace(task=Task(kind, needs))

    def need_files(self) -> None:
        self.need("files", *self.rng.sample(self.files[-RECENT_FILES:], 2))

    def need_fact(self) -> None:
        self.need("fact", self.rng.choice([*self.facts.values()][-RECENT_FACTS:]))

    def _step(self, tool: str, parameter: str, outputs: list[tuple[str, str]]) -> None:
        calls = [tool_call(f"c{n}", tool, **{parameter: a}) for n, (a, _) in enumerate(outputs)]
        results = [result(f"c{n}", text) for n, (_, text) in enumerate(outputs)]
        self.rng.shuffle(calls)  # So that results do not come in the order of their calls.
        self.script.rounds.append(Round([assistant(None, *calls), *results]))

    def _prose(self, low: float, high: float, holding: str = "") -> str:
        size = self.rng.uniform(low, high) * self.script.budget * self.language.characters_per_token
        lines: list[str] = []
        while sum(map(len, lines)) + len(lines) < size:
            lines.append(self._line())
        if holding:
            lines.insert(self.rng.randint(0, len(lines)), holding)
        return "\n".join(lines)

    def _line(self) -> str:
        return self.language.space.join(self.rng.choices(self.language.words, k=8))

    def _new_name(self) -> str:
        stem = f"{self.rng.choice(_SUBJECTS).upper()}_{self.rng.choice(_PROPERTIES)}"
        return f"{stem}_{len(self.facts) + 1}"

    def _code(self) -> str:
        return f"{self.rng.getrandbits(32):08x}"


def _huge_log(writer: Writer) -> None:
    rng = writer.rng
    places = [1.0, 1.0, rng.uniform(0.1, 0.5), rng.uniform(0.5, 0.9)]
    for place, delay in zip(rng.sample(places, 4), rng.sample([0, 1, 3, 5], 4), strict=True):
        for _ in range(9 - delay):
            writer.read()
        writer.need_files()
        error = writer.log(place)
        for _ in range(delay):
            writer.read()
        writer.need("error", error)


def _parallel_calls(writer: Writer) -> None:
    rng = writer.rng
    for too_wide in rng.sample([True, False] * 3, 6):
        if too_wide:  # No one result is large, but together they are over the budget.
            writer.run(rng.randint(10, 13), 0.1, 0.13)
        else:
            writer.run(rng.randint(2, 4))
        writer.need_fact()
        writer.read(rng.randint(2, 3))
        writer.read()
        writer.need_files()
        for _ in range(2):
            writer.read()
            writer.need_fact()


def _early_constraint(writer: Writer) -> None:
    rng = writer.rng
    for pasted in rng.sample([True] * 4 + [False] * 2, 6):
        writer.read()
        writer.instruct(pasted)
    for _ in range(4):
        for _ in range(rng.randint(4, 7)):
            writer.read()
        writer.need_files()
    for rule in rng.sample(writer.rules, 6):
        writer.read()
        writer.need("rule", rule)
    writer.ask(at_length=True)
    writer.ask(at_length=False)


def _mixed(writer: Writer, stretches: int) -> None:
    """Stretches of ten rounds, each with a task of every kind but errors."""
    rng = writer.rng
    with_a_rule = {0, *rng.sample(range(1, stretches), 2)}
    for stretch in range(stretches):
        steps = [writer.read] * 3 + [writer.run] * 3
        if stretch in with_a_rule:
            writer.instruct(pasted=rng.random() < 0.5)
        else:
            writer.read()
        for step in rng.sample(steps, 6):
            step()
        writer.read()
        writer.need_files()
        writer.run()
        writer.need_fact()
        writer.read()
        writer.need("rule", rng.choice(writer.rules))


_PLOTS: dict[str, Callable[[Writer], None]] = {
    "huge log": _huge_log,
    "parallel calls": _parallel_calls,
    "early constraint": _early_constraint,
    "300 rounds": lambda writer: _mixed(writer, 30),
    "Chinese": lambda writer: _mixed(writer, 4),
}
SCENARIOS = tuple(_PLOTS)


def make_scenario(name: str, seed: str | int = "practice") -> Script:
    """The same name and seed always give the same script."""
    if name not in _PLOTS:
        raise ValueError(f"there is no scenario {name!r}; choose from {', '.join(SCENARIOS)}")
    writer = Writer(name, str(seed), CHINESE if name == "Chinese" else ENGLISH)
    _PLOTS[name](writer)
    return writer.script
