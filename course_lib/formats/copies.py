"""Counting a request once, though forks, resumed sessions and sub-agents' logs repeat it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from course_lib.formats.transcript import Request, Transcript


def find_copies(lists: Iterable[list[Request]]) -> list[set[int]]:
    """For each list of requests, the positions of those that another list is to count.

    Two requests are the same if they have the same `key`, `session` and input. The one with the
    most output counts, since a copy may have been written before the reply ended. After that, the
    first one counts.
    """
    found: dict[Hashable, dict[str | None, list[tuple[int, int, int]]]] = defaultdict(dict)
    copies: list[set[int]] = []
    for number, requests in enumerate(lists):
        copies.append(set())
        seen: Counter[Hashable] = Counter()  # Equal requests in one list are different requests.
        for position, request in enumerate(requests):
            if request.key:
                name = (request.key, request.usage.input_tokens, request.usage.cached_tokens)
                seen[name] += 1
                same = found[name, seen[name]].setdefault(request.session, [])
                same.append((-request.usage.output_tokens, number, position))
    for sessions in found.values():
        for session, same in sessions.items():
            has_original = session is None and len(sessions) > 1
            for _, number, position in same if has_original else sorted(same)[1:]:
                copies[number].add(position)
    return copies


def without_copies(transcript: Transcript, positions: Collection[int]) -> Transcript:
    if not positions:
        return transcript
    return replace(
        transcript,
        requests=[each for n, each in enumerate(transcript.requests) if n not in positions],
        stated_cost=None,  # It would include the copies.
        copies=transcript.copies + len(positions),
    )
