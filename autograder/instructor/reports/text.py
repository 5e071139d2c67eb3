"""Numbers and names as every report writes them."""

import hashlib
import re

from autograder.feedback import printable


def number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


def duration(seconds: float) -> str:
    """In the largest unit that fits, rounded down."""
    units = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
    unit = next((name for name, size in units.items() if seconds >= size), "second")
    count = int(seconds // units[unit])
    return f"{count} {unit}{'' if count == 1 else 's'}"


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def no_commands(text: str) -> str:
    """A CI runner obeys a line of its log that starts with `::`, or that holds `##[`."""
    lines = text.replace("##[", "## [").split("\n")
    return "\n".join(f"|{line}" if line.lstrip().startswith("::") else line for line in lines)


def file_name(student: str) -> str:
    """Safe on any file system. The digest keeps `Ada` from `ada`, and `a/b` from `a-b`."""
    readable = re.sub(r"[^a-z0-9]+", "-", student.lower())[:40].strip("-") or "student"
    digest = hashlib.sha256(student.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{readable}-{digest[:20]}"
