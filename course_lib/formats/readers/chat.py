"""OpenAI's Chat format, which is also the library's own. Plain messages are read as this."""

from course_lib.formats.builder import Remarks
from course_lib.formats.readers import api
from course_lib.formats.source import Json, Reader, Source
from course_lib.formats.transcript import Breach, Transcript
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import call_name, calls_of
from course_lib.messages.validation import MessageError, check_message


def has_calls(source: Source) -> bool:
    """True if there are calls or results that only Chat writes in this way."""
    return any(m.get("role") in ("tool", "function") or m.get("tool_calls") for m in source.values)


def fault_in(message: Json) -> str | None:
    try:
        check_message(message, 0)
    except MessageError as error:
        return str(error).removeprefix("messages[0] ")
    return None


def read(source: Source) -> list[Transcript]:
    api.check(source, fault_in)
    unread = Remarks()
    for line, message in source.entries:
        unread.add_parts(line, message.get("content"))
        api.add_unknown_fields(unread, line, message)
        for call in calls_of(message):
            if not call_name(call):
                unread.add(line, "a call with no 'function' that names its tool")
    if source.body.get("system"):
        unread.add(source.line, "the field 'system', which a Chat request does not have")
    errors = [Breach(*error) for error in pairing_errors(source.values)]
    return [api.transcript(source, "openai-chat", source.values, errors, unread)]


READER = Reader("OpenAI Chat", lambda source: "role" in source.keys or not source.entries, read)
