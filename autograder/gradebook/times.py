"""Reading a date and time, with its zone. The gradebook keeps times in UTC, with no zone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from dateutil import parser

from course_lib.text_files import decode

TIMESTAMP_FILE = "timestamp.txt"
# CST is left out: it is a zone in China and in Cuba, as well as in North America.
_HOURS = {"UTC": 0, "GMT": 0, "Z": 0}
_HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_ZONE_AT_END = re.compile(r"(.*\d:\d\d.*?) +(?![AaPp][Mm]$)([A-Za-z]\S*|[-+]\d\d(?::?\d\d)?)")
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(\d\d?)(?::?(\d\d))?")


def read_timestamp(folder: Path) -> str:
    """The text that says when the work in this folder was handed in, or the empty string."""
    path = folder / TIMESTAMP_FILE
    try:
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            return decode(file.read(200)).strip()
    except OSError:
        return ""
    except UnicodeDecodeError:
        return "(not text)"


def read_time(text: str, home: tzinfo = UTC) -> datetime:
    """Raises ValueError rather than guess. `home` may explain an abbreviation such as CEST."""
    parts = _ZONE_AT_END.fullmatch(text.strip())
    try:
        time = parser.parse(parts[1] if parts else text)
        if parts:
            is_home = time.replace(tzinfo=home).tzname() == parts[2]
            time = time.replace(tzinfo=home if is_home else read_zone(parts[2]))
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except OverflowError as error:
        raise ValueError(f"{text!r} is out of range") from error


def read_zone(name: str) -> tzinfo:
    if name.upper() in _HOURS:
        return timezone(timedelta(hours=_HOURS[name.upper()]))
    if offset := _OFFSET.fullmatch(name):
        length = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-length if offset[1] == "-" else length)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(
            f"The time zone {name!r} is unknown, or could be one of several. Write a name such as "
            "America/Chicago, or an offset such as -06:00."
        ) from error


def parse_utc(time: str | datetime | None) -> datetime | None:
    """Takes the place of nbgrader's function of this name, which reads PST or -05:00 as UTC."""
    if isinstance(time, str):
        return read_time(time)
    return time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time
