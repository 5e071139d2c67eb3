"""A test of recall: codes hidden in filler, a question about one, and the marking of the reply."""

import random
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from course_lib.messages.builders import system, user
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts

POSITIONS = (0, 25, 50, 75, 100)
Verdict = Literal["right", "another fact", "neither"]

_CITIES = (
    "Amsterdam Athens Atlanta Baghdad Bangkok Barcelona Beijing Berlin Boston Brussels Cairo "
    "Chicago Dallas Delhi Denver Detroit Dublin Edinburgh Florence Geneva Glasgow Houston Istanbul "
    "Lisbon Liverpool London Madrid Melbourne Miami Milan Montreal Moscow Mumbai Munich Oxford "
    "Paris Prague Rome Seattle Shanghai Stockholm Sydney Tokyo Toronto Venice Vienna"
).split()
_FILLER = (
    "The gardener|A neighbour|The old baker|My cousin|The teacher|A tired driver|The young nurse",
    "painted|cleaned|repaired|moved|admired|measured|borrowed|sold",
    "the wooden bench|a blue bicycle|the kitchen table|a heavy ladder|the small boat|an old clock",
    "before the rain began.|on a quiet morning.|after a long lunch.|late in the evening.",
)


class Fact(NamedTuple):
    city: str
    code: str
    line: int

    @property
    def opening(self) -> str:
        """The fact up to its code. The model is given this as the start of its reply."""
        return f"The code for {self.city} is"


@dataclass(frozen=True)
class Haystack:
    lines: list[str] = field(repr=False)
    facts: list[Fact]

    def fact_at(self, position: int) -> Fact:
        """The fact nearest to `position` per cent of the way through."""
        return min(self.facts, key=lambda fact: abs(fact.line - _line(position, len(self.lines))))

    def request(self, fact: Fact) -> History:
        """The question comes last, so every question about one haystack shares a prefix."""
        notes = "\n".join(self.lines)
        return [
            system("Answer the question from the notes."),
            user(f"{notes}\n\nWhat is the code for {fact.city}?"),
        ]

    def mark(self, fact: Fact, reply: str) -> Verdict:
        """Only the reply's first number counts, so a list of every code is not right."""
        number = re.search(r"\d+", reply)
        given = number[0] if number else None
        if given == fact.code:
            return "right"
        return "another fact" if any(given == other.code for other in self.facts) else "neither"


def haystack(lines: int, facts: int, position: int = 50, seed: int = 0) -> Haystack:
    """`lines` sentences, of which `facts` give a city's code and the rest are filler.

    One fact lies `position` per cent of the way through. With five facts or more, there is one at
    each of `POSITIONS`. The others fall at random. No two share a city or a code.
    """
    check_counts(lines=lines, facts=facts, position=position, seed=seed)
    if not 1 <= facts <= min(lines, len(_CITIES)):
        raise ValueError(f"facts must be from 1 to {min(lines, len(_CITIES))}, got {facts}")
    if position not in POSITIONS:
        raise ValueError(f"position must be one of {POSITIONS}, got {position}")
    chance = random.Random(f"{lines} {facts} {seed}")
    fixed = {_line(p, lines) for p in (POSITIONS if facts >= len(POSITIONS) else [position])}
    free = [line for line in range(lines) if line not in fixed]
    places = sorted([*fixed, *chance.sample(free, facts - len(fixed))])
    cities, codes = chance.sample(_CITIES, facts), chance.sample(range(1_000, 10_000), facts)
    planted = list(map(Fact, cities, map(str, codes), places))

    text = [" ".join(chance.choice(part.split("|")) for part in _FILLER) for _ in range(lines)]
    for fact in planted:
        text[fact.line] = f"{fact.opening} {fact.code}."
    return Haystack(text, planted)


def _line(position: int, lines: int) -> int:
    return round(position / 100 * (lines - 1))
