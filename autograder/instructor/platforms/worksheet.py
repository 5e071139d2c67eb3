"""Reading Moodle's grading worksheet in any language: its columns, its dates and its lateness."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache

from babel import Locale
from babel.units import format_unit

# Month names and units of time are known in these. The columns are found in any language.
_LANGUAGES = "en de fr es it pt nl ca sv da nb fi pl cs sk hu ro el ru uk tr id ja ko zh".split()
_SECONDS = {"year": 31_536_000, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_PARTICIPANT = re.compile(r"([^\W\d][^\d@,;|\t]+?)\d+")  # As in "Participant 7".
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_NO = frozenset(
    "no nein non nee não nej nei ei nie ne nem nu όχι нет ні hayır tidak いいえ 否".split()
)


def starts_with_participant(line: str) -> bool:
    return bool(_PARTICIPANT.fullmatch(re.split(r"[,;\t|]", line)[0].strip('" ')))


def find_columns(rows: list[list[str]]) -> dict[int, str]:
    """The English heading of each column that we use. It is empty if this is no worksheet.

    Moodle's order is fixed: the participant, the name, any other details, the status, perhaps the
    group and the marker, the grade, its maximum, perhaps the marking state, whether the grade can
    be changed, and then the dates.
    """
    rows = [row for row in rows if _PARTICIPANT.fullmatch(row[0])]
    if len({re.sub(r"\d+$", "", row[0]) for row in rows}) != 1:
        return {}
    columns = list(zip(*rows, strict=True))
    dates = [n for n, cells in enumerate(columns) if all(map(_is_date_or_dash, cells))]
    for maximum in reversed(range(3, len(columns))):
        changed = next((n for n in dates if n > maximum), 0)
        is_constant = len(set(columns[maximum])) == 1 and _NUMBER.fullmatch(columns[maximum][0])
        follows_grades = all(not cell or _NUMBER.fullmatch(cell) for cell in columns[maximum - 1])
        if is_constant and follows_grades and changed - maximum in (2, 3):
            break
    else:
        return {}
    details = range(1, maximum - 1)
    status = max(reversed(details), key=lambda n: sum(bool(_delay(cell)) for cell in columns[n]))
    emails = [n for n in details if any("@" in cell for cell in columns[n])]
    found = {0: "Identifier", 1: "Full name"} | dict.fromkeys(emails[-1:], "Email address")
    found |= {status: "Status", maximum - 1: "Grade", maximum: "Maximum grade"}
    return found | {changed - 1: "Grade can be changed", changed: "Last modified (submission)"}


def _is_date_or_dash(cell: str) -> bool:
    return cell == "-" or bool(_YEAR.search(cell) and not _NUMBER.fullmatch(cell))


def is_no(cell: str) -> bool:
    return cell.casefold() in _NO


def is_draft(status: str) -> bool:
    """In most languages only this state has brackets: "Draft (not submitted)"."""
    state = status.partition(" - ")[0]
    return "(" in state or state.casefold().startswith("draft")


def read_lateness(status: str) -> float | None:
    """The seconds by which the work is late or overdue. None if the status does not say.

    Moodle stops calling a draft overdue once it has a grade, so a draft is never read as on time.
    """
    if delay := _delay(status):
        pairs = re.findall(r"(\d+) ?([^\W\d]+)", delay.casefold())
        return float(max(sum(int(count) * _unit(word) for count, word in pairs), 1))
    return None if is_draft(status) else 0.0


def _delay(status: str) -> str:
    """A part of the status with a number is a delay, unless it is the date of an extension."""
    parts = status.split(" - ")[1:]
    delays = (part for part in parts if re.search(r"\d|(?i:\b(late|overdue)\b)", part))
    return next((part for part in delays if not _YEAR.search(part) and "early" not in part), "")


def read_date(text: str) -> str:
    """In a form that sorts. It is empty if the date cannot be read for certain."""
    clock = re.search(r"(\d\d?):(\d\d)(?::\d\d)?\s*([ap]\.? ?m\b)?", text := text.casefold())
    if clock is None:
        return ""
    day = text.replace(clock[0], " ")
    numbers = [int(digits) for digits in re.findall(r"\d+", day)]
    months = [_months()[word] for word in re.findall(r"[^\W\d]+", day) if word in _months()]
    if len(numbers) == 2 and months:  # A short weekday can look like a month, and comes first.
        date = max(numbers), months[-1], min(numbers)
    elif len(numbers) == 3 and numbers[0] > 31:
        date = numbers[0], numbers[1], numbers[2]
    else:  # In 01/02/2027, a spreadsheet may have swapped the day and the month.
        return ""
    hour = int(clock[1]) % 12 + 12 * clock[3].startswith("p") if clock[3] else int(clock[1])
    with suppress(ValueError, OverflowError):
        return datetime(*date, hour, int(clock[2])).isoformat()
    return ""


@cache
def _months() -> dict[str, int]:
    found: dict[str, int] = {}
    for language in _LANGUAGES:
        names = Locale(language).months
        forms = [names["format"]["wide"], names["stand-alone"]["wide"]]
        for form in [*forms, names["format"]["abbreviated"]] if language == "en" else forms:
            found = {name.casefold().split()[-1]: n for n, name in form.items()} | found
    return found


def _unit(word: str) -> int:
    """The seconds in the unit that has this name, or 0."""
    return _units().get(word) or _units().get(word.removesuffix("s"), 0)


@cache
def _units() -> dict[str, int]:
    found: dict[str, int] = {}
    for language in _LANGUAGES:
        for unit, seconds in _SECONDS.items():
            for count in (1, 2, 5):  # Some languages have several plurals.
                for length in ("long", "short"):
                    text = format_unit(count, f"duration-{unit}", length, locale=language)
                    found.setdefault(re.sub(r"[\W\d]", "", text).casefold(), seconds)
    return found
