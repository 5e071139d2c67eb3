"""Hidden checks for exercise 01."""

from functools import cache
from random import Random
from typing import NamedTuple

from autograder.answer import Answer
from autograder.cases import Case, smallest_first
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from course_lib import estimate_tokens

checks = Checks()
LETTERS = "abcdeXYZ019 .,{}\n\t"


class Cases(NamedTuple):
    plain: list[Case]
    mixed: list[Case]
    rounding: list[Case]
    any_script: list[Case]


def solved(*texts: str) -> list[Case]:
    return smallest_first([Case.solved_by(estimate_tokens, text) for text in texts])


def any_text(draw: Draw) -> list[str]:
    """Characters of every script. The sum is whole, so that rounding plays no part."""

    def piece(draw: Draw) -> str:
        ranges = [(0, 0x7F), (0x80, 0x33FF), (0x3400, 0x4DBF), (0x4DC0, 0x4DFF), (0x4E00, 0x9FFF)]
        ranges += [(0xA000, 0xD7FF), (0xE000, 0xFFFF), (0x1F300, 0x1FAFF), (0x20000, 0x323AF)]
        if draw.one_in(3):
            return draw.pick(*recipes.SPACES, *recipes.PIECES)
        return chr(draw.number(*draw.pick(*ranges)))

    return ["".join(draw.some(piece, 1, 8)) * 4]


@cache
def cases(seed: str) -> Cases:
    rng = Random(f"estimate_tokens {seed}")

    def text(chinese: int, others: int) -> str:
        characters = [chr(rng.randint(0x4E00, 0x9FA5)) for _ in range(chinese)]
        characters += rng.choices(LETTERS, k=others)
        return "".join(rng.sample(characters, len(characters)))

    # These two sets have whole sums, so that a slip in rounding costs only its own points.
    plain = ["", "    ", " \tab\r\n\n ", *(text(0, 4 * rng.randint(1, 20)) for _ in range(4))]
    mixed = ["好好好好", *(text(2 * rng.randint(1, 9), 4 * rng.randint(0, 6)) for _ in range(5))]
    rounding = [text(chinese, others) for chinese in range(3) for others in range(5)]
    return Cases(
        solved(*plain),
        solved(*mixed, text(200, 2_000)),
        solved(*rounding, "x" * 2_001, "a b c", "好a好a好a"),
        generate(estimate_tokens, any_text, seed, 16),
    )


ENDS = [0x33FF, 0x3400, 0x3401, 0x4DBF, 0x4DC0, 0x4DFF, 0x4E00, 0x9FA6, 0x9FFF, 0xA000]
AT_THE_ENDS = solved(*(chr(point) * 4 for point in ENDS))
OTHER_SCRIPTS = solved(
    *("café", "мира", "かなカナ", "한국어다", "，。！？", "\u3000\u3007\u3005\u2f00", "\uf900" * 4),
    *("🙂🙂🙂🙂", "\U00020000" * 4, "e\u0301" * 4, "…" * 4, "你好🙂🙂é，"),
)


@checks.rule(1.5, "charges 0.25 for each plain character, white space included")
def plain(answer: Answer) -> None:
    answer.expect(cases(answer.seed).plain, why="Every character counts, wherever it stands.")


@checks.rule(2, "charges 1.5 for each Chinese character in a mixed text")
def mixed(answer: Answer) -> None:
    answer.expect(cases(answer.seed).mixed, why="Price each character by itself, and only once.")


@checks.rule(1.5, "rounds the sum up, once, to an int")
def rounding(answer: Answer) -> None:
    why = "Add everything first and round up last. A whole sum stays as it is."
    answer.expect(cases(answer.seed).rounding, why=why)
    answer.expect_type(cases(answer.seed).rounding, int, why="math.ceil gives an int.")


@checks.rule(1.5, "knows where both ranges begin and end")
def ranges(answer: Answer) -> None:
    for case in AT_THE_ENDS:
        why = (
            f"This is U+{ord(case.args[0][0]):04X}, four times. The ranges are U+3400 to U+4DBF "
            "and U+4E00 to U+9FFF, ends included."
        )
        answer.expect([case], why=why)


@checks.rule(1.5, "charges 0.25 for each code point of any other script")
def other_scripts(answer: Answer) -> None:
    why = "Only the two ranges cost 1.5. Count code points, as len() does, and not bytes."
    answer.expect(OTHER_SCRIPTS + cases(answer.seed).any_script, why=why)
