"""Hidden checks for exercise 07."""

from collections.abc import Callable
from functools import cache, partial
from random import Random
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Case, smallest_first
from autograder.checks import context_tokens as visible
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from autograder.hidden.histories import DEVELOPER, in_parts, random_history, tool_group
from course_lib import History, assistant, call, result, system, user
from course_lib.techniques.sizes import context_tokens

checks = Checks()
Json = dict[str, Any]


class Cases(NamedTuple):
    first: list[Case]
    openai: list[Case]
    anthropic: list[Case]
    gaps: list[Case]
    appended: list[Case]
    with_tools: list[Case]


def solved(*args: Any) -> Case:
    return Case.solved_by(context_tokens, *args)


def schemas(rng: Random, description: str = "Open a file.") -> list[Json]:
    return [
        {"type": "function", "function": {"name": "t" * n, "description": description}}
        for n in range(1, rng.randint(3, 6))
    ]


def chat_usage(rng: Random) -> Json:
    cached, output = rng.randint(1_024, 9_000), rng.randint(20, 400)
    prompt = cached + rng.randint(1, 900)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "total_tokens": prompt + output,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": output // 2},
    }


def responses_usage(rng: Random) -> Json:
    renamed = chat_usage(rng).items()
    return {k.replace("prompt", "input").replace("completion", "output"): v for k, v in renamed}


def deepseek_usage(rng: Random) -> Json:
    usage = chat_usage(rng)
    hit = usage["prompt_tokens_details"]["cached_tokens"]
    miss = usage["prompt_tokens"] - hit
    return usage | {"prompt_cache_hit_tokens": hit, "prompt_cache_miss_tokens": miss}


def gateway_usage(rng: Random) -> Json:
    usage = chat_usage(rng)
    return usage | {"cache_read_input_tokens": usage["prompt_tokens_details"]["cached_tokens"]}


def anthropic_usage(rng: Random) -> Json:
    written = rng.randint(1, 900)
    return {
        "input_tokens": rng.randint(1, 9),
        "output_tokens": rng.randint(20, 400),
        "cache_read_input_tokens": rng.randint(1_024, 9_000),
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_5m_input_tokens": written},
        "service_tier": "standard",
    }


def any_tools(draw: Draw) -> list[Json] | None:
    def schema(draw: Draw) -> Json:
        return {"name": draw.pick(*recipes.TOOLS), "about": recipes.text(draw), "strict": True}

    return None if draw.one_in(4) else draw.some(schema, 0, 3)


def no_usage(draw: Draw) -> tuple[object, ...]:
    return recipes.history(draw, 3), None, any_tools(draw)


def any_history(draw: Draw) -> tuple[object, ...]:
    history = [assistant("Hello."), *recipes.history(draw, 4)]
    return history, {"prompt_tokens": draw.pick(900, 1), "completion_tokens": 30}, any_tools(draw)


def any_usage(draw: Draw, gaps: bool) -> tuple[object, ...]:
    """Gateways mix the names of several providers, and add totals of their own."""
    names = ["completion_tokens", "output_tokens", "input_tokens", "cached_tokens"]
    names += ["cache_read_input_tokens", "cache_creation_input_tokens", "reasoning_tokens"]
    names += ["total_tokens"] if gaps else []  # In one check only, so that one mistake costs once.
    usage: Json = {}
    for name in names:
        count = draw.number(1, 900)
        usage |= draw.pick({}, {name: count}, {name: None}, {name: 0}) if gaps else {name: count}
    usage[draw.pick("prompt_tokens", "input_tokens")] = draw.number(2_000, 9_000)
    usage |= draw.pick({}, {"cost": 0.25, "model": "m"}, {"queue_ms": 12})
    return [user("Go."), assistant("Gone.")], usage


@cache
def cases(seed: str) -> Cases:
    rng = Random(f"context_tokens {seed}")

    def history() -> History:
        return random_history(rng, rng.randint(1, 4))

    def just_answered(*usages: Callable[[Random], Json]) -> list[Case]:
        return [solved([user("Go."), assistant("Gone.")], usage(rng)) for usage in usages]

    opening = [system("Be brief."), user("Go.")]
    first = [solved([]), solved(opening), solved(opening, None, []), solved([], None, schemas(rng))]
    first += [solved(opening, None, schemas(rng, text)) for text in ("读取一个文件", "Café.")]
    first += [solved(opening, None, schemas(rng, "x" * n)) for n in range(4)]
    first += generate(context_tokens, no_usage, seed, 8)

    openai = just_answered(*[chat_usage, responses_usage, deepseek_usage, gateway_usage])
    mixed = generate(context_tokens, partial(any_usage, gaps=False), seed, 6)
    full, chat = anthropic_usage(rng), [user("Go."), assistant("Gone.")]
    optional = [name for name in full if name.endswith("_tokens") and name != "input_tokens"]
    lacking: list[Json] = [full | {name: None} for name in optional]
    lacking += [{k: v for k, v in full.items() if k != name} for name in optional]
    lacking += [full | {"input_tokens": 0}, {"prompt_tokens": 0, "completion_tokens": 7}]
    lacking += [{"prompt_tokens": 70}, {"prompt_tokens": 70, "completion_tokens": None}]
    lacking += [{"input_tokens": 5, "cache_read_input_tokens": 60, "total_tokens": 5}]
    lacking += [
        {"prompt_tokens": 70, "output_tokens": 9},
        {"input_tokens": 70, "completion_tokens": 9},
    ]
    lacking += [chat_usage(rng) | {"prompt_tokens_details": None}]

    twice = [user("Go."), call("a"), result("a", "x" * 40)]
    histories = [
        [assistant("Hello."), user("Hello to you.")],
        [*twice, *twice[1:]],
        [*chat, user("Say nothing."), assistant(""), user("Now speak.")],
        [*chat, *[user("And this.")] * 30],
        [*chat, user("请帮我查一下天气"), DEVELOPER, in_parts(user("And this chart?"))],
        [*opening, call("a", "b", "c"), *(result(name, "x") for name in "cab"), user("Stop.")],
        *([*history(), *tool_group(rng, ["a", "b"])] for _ in range(2)),
        *([*history(), assistant("Done."), user("More " * rng.randint(1, 9))] for _ in range(1)),
    ]
    plain = [{"prompt_tokens": rng.randint(1, 900), "completion_tokens": 30} for _ in histories]
    groups = (
        first,
        openai + [case for case in mixed if "prompt_tokens" in case.args[1]],
        just_answered(*[anthropic_usage] * 2)
        + [c for c in mixed if "prompt_tokens" not in c.args[1]],
        [solved(chat, usage) for usage in lacking]
        + generate(context_tokens, partial(any_usage, gaps=True), seed, 10),
        list(map(solved, histories, plain)) + generate(context_tokens, any_history, seed, 10),
        [
            solved(twice, usage, schemas(rng))
            for usage in (chat_usage(rng), full, full | {"input_tokens": 0})
        ],
    )
    return Cases(*map(smallest_first, groups))


def require_counting(answer: Answer) -> None:
    def counts(case: Case) -> bool:
        size = answer.result(case)
        return isinstance(size, int | float) and case.expected / 2 <= size <= case.expected * 3

    answer.require_effort(cases(answer.seed).openai, counts, "returns a size from the usage")


@checks.rule(1.5, "estimates the messages and the tools when there is no usage")
def first(answer: Answer) -> None:
    why = "Add the estimate of json.dumps(tools, ensure_ascii=False), unless there are no tools."
    answer.expect(cases(answer.seed).first, why=why)
    answer.expect_type(cases(answer.seed).first, int)


@checks.rule(1.75, "never counts a cached token twice")
def openai(answer: Answer) -> None:
    why = "Add only the fields that the rule names. The others repeat tokens that are in those."
    answer.expect(cases(answer.seed).openai, why=why)
    answer.expect_type(cases(answer.seed).openai, int)


@checks.rule(1.5, "adds up the three parts of Anthropic's prompt")
def anthropic(answer: Answer) -> None:
    why = "Here `input_tokens` leaves out what was read from the cache and what was written to it."
    why += " Add the four fields of rule 4, and no other."
    answer.expect(cases(answer.seed).anthropic, why=why)


@checks.rule(1.75, "estimates every message after the last reply, and nothing else")
def appended(answer: Answer) -> None:
    why = "The usage covers everything up to and including the last assistant message."
    answer.expect(cases(answer.seed).appended, why=why)
    answer.expect(cases(answer.seed).with_tools, why="The reported prompt included the tools.")


@checks.rule(0.75, "copes with counts that are absent, None or 0")
def gaps(answer: Answer) -> None:
    why = "A count that is absent or None is 0. A prompt count of 0 is still a count."
    why += " Ignore `total_tokens`, and every other field that the rule does not name."
    answer.expect(cases(answer.seed).gaps, why=why)
    answer.expect_type(cases(answer.seed).gaps, int)


UNKNOWN: list[Json] = [{}, {"total_tokens": 9}, {"tokens_in": 9}, {"output_tokens": 9}]
UNUSABLE = [Case(visible.STEP, usage, raises=ValueError) for usage in UNKNOWN]
NO_REPLY = [Case(h, {"prompt_tokens": 9}, raises=ValueError) for h in ([], visible.STEP[:2])]
NO_REPLY.append(Case(visible.STEP[:2], {"input_tokens": 0}, raises=ValueError))


@checks.rule(0.5, "refuses a usage that it cannot use")
def refuses(answer: Answer) -> None:
    require_counting(answer)
    answer.expect(UNUSABLE, why="This usage has neither `prompt_tokens` nor `input_tokens`.")
    answer.expect(NO_REPLY, why="There is no assistant message for this usage to belong to.")


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_counting(answer)
    answer.expect_input_unchanged(case for group in cases(answer.seed) for case in group)
