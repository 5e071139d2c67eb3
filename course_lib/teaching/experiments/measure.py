"""The four experiments. Each function gives the rows that one unit of work adds to its file."""

from collections.abc import Sequence

from course_lib.messages.builders import user
from course_lib.messages.read import as_transcript
from course_lib.teaching.experiments.recall import POSITIONS, haystack
from course_lib.teaching.experiments.results import Row
from course_lib.teaching.experiments.small_model import SmallModel
from course_lib.teaching.experiments.summaries import JOBS
from course_lib.teaching.samples import load_samples
from course_lib.techniques.compaction import SUMMARY_PROMPT, summary_request

TEXT_TOKENS = 256
MAP_TOKENS = 14
SUMMARY_TOKENS = 160


def measure_recall(
    model: SmallModel, lines: int, facts: int, seed: int, every_position: bool = False
) -> list[Row]:
    """Ask about one new context. Seeds take the positions in turn for the `first` question."""
    first = POSITIONS[seed % len(POSITIONS)]
    if every_position and facts < len(POSITIONS):
        raise ValueError(f"asking at every position needs {len(POSITIONS)} facts, got {facts}")
    others: Sequence[int] = [p for p in POSITIONS if p != first] if every_position else []
    stack = haystack(lines, facts, first, seed)
    rows = []
    for position in [first, *others]:
        fact = stack.fact_at(position)
        reply = model.reply(stack.request(fact), fact.opening)
        rows.append(
            {
                "position": position,
                "first": position == first,
                "code": fact.code,
                "reply": reply,
                "verdict": stack.mark(fact, reply),
                "tokens": model.input_tokens,
                "cached": model.cached_tokens,
                "seconds": round(model.read_seconds, 3),
            }
        )
    return rows


def measure_timing(model: SmallModel, tokens: int) -> list[Row]:
    return [{"seconds": round(model.attention_seconds(tokens), 5)} for _ in range(3)]


def measure_attention(model: SmallModel, kind: str) -> list[Row]:
    """Where the second half of a text looks. The text is bare, with no special token before it."""
    text = "\n".join(sample.text for sample in load_samples() if sample.kind == kind)
    tokens, weights = model.attention(text, TEXT_TOKENS)
    by_layer = weights.astype(float).mean(axis=1)
    received = by_layer[:, TEXT_TOKENS // 2 :].mean(axis=1)
    row = {
        "tokens": tokens[:MAP_TOKENS],
        "first_by_layer": received[:, 0].round(4).tolist(),
        "by_token": received.mean(axis=0).round(5).tolist(),
        "perplexity": {
            name: round(model.perplexity(text, TEXT_TOKENS, hide), 2)
            for name, hide in {"nothing": None, "first": 0, "second": 1}.items()
        },
    }
    if kind == "English":
        row["maps"] = by_layer[:, :MAP_TOKENS, :MAP_TOKENS].round(2).tolist()
    return [row]


def measure_summary(model: SmallModel, job: str, instruction: str) -> list[Row]:
    """`instruction` is "first", as in `summary_request`, or "last", after the transcript."""
    history = JOBS[job].history
    request = summary_request(history)
    if instruction == "last":
        request = [user(f"{as_transcript(history)}\n\n{SUMMARY_PROMPT.replace('below', 'above')}")]
    return [{"summary": model.reply(request, max_tokens=SUMMARY_TOKENS)}]
