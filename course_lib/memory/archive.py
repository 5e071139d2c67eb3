"""The archive: messages leave the view, and stay where they can be found."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from course_lib.engine.summarizers import checked_summary
from course_lib.memory import archive_search
from course_lib.memory.archive_file import create_or_check, encode, transaction
from course_lib.memory.storage import StorageError, check_storable
from course_lib.messages.pairing import leading_instructions
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message, Summarizer
from course_lib.messages.validation import check_counts, check_messages, check_text
from course_lib.techniques.compaction import CompactResult, compact_history
from course_lib.techniques.truncation import clip_middle

_FOUND = "FROM search JOIN messages ON id = search.rowid WHERE kind = 'message' AND"


class Archived(NamedTuple):
    id: int
    session: str
    active: bool
    message: Message


def _clip_results(messages: History) -> History:
    return [
        {**m, "content": clip_middle(text_of(m), 2_000)} if m["role"] == "tool" else m
        for m in messages
    ]


class Archive:
    """One conversation, `session`, in an SQLite file that may hold many. No row is ever deleted.

    Either keep a whole conversation here, by `append`, `compact` and `active`, or keep only what
    an engine removes, by `ContextEngine(on_remove=archive.store)`. There is nothing to close.
    """

    def __init__(self, path: Path | str, session: str = "default") -> None:
        check_text(session=session)
        check_storable(session=session)
        self.path, self.session = Path(path).resolve(), session
        create_or_check(self.path)

    def append(self, messages: History) -> list[int]:
        """Add messages to the live conversation. Returns their ids."""
        return self._add(messages, active=True)

    def store(self, messages: History) -> list[int]:
        """Keep messages that have already left the view. Returns their ids."""
        return self._add(messages, active=False)

    def active(self) -> History:
        """The live conversation, with summaries in place of what they replaced."""
        return list(self._rows("active").values())

    def restore(self, ids: Iterable[int] | None = None) -> History:
        """These messages exactly as they were stored, or else all of this session's."""
        if ids is None:
            return list(self._rows("kind = 'message'").values())
        with transaction(self.path) as database:
            return [self._message(database, one) for one in ids]

    def compact(
        self,
        summarize: Summarizer,
        *,
        threshold: int = 0,
        keep_tail: int = 8,
        clean: Callable[[History], History] = _clip_results,
        save: Callable[[History], object] | None = None,
    ) -> CompactResult:
        """Clean the middle, let `save` see it, summarise it, and mark its rows inactive.

        Only the last step writes to the archive, so after any error or crash the conversation is
        whole. `save` may therefore see the same messages again. By default, cleaning clips tool
        results to 2,000 characters; the stored ones stay whole.
        """
        rows = self._rows("active")
        history = list(rows.values())

        def steps(middle: History) -> str:
            cleaned = clean(middle)
            if save is not None:
                save(cleaned)
            return checked_summary(summarize, cleaned)

        # The slow part holds no lock, so others may read and append meanwhile.
        outcome = compact_history(history, threshold, steps, keep_tail)
        if not outcome.compacted:
            return outcome
        head = len(leading_instructions(history))
        replaced = list(rows)[head : head + outcome.dropped]
        with transaction(self.path, write=True) as database:
            [(position, summary)] = database.execute(
                "SELECT position, (SELECT max(id) + 1 FROM messages) FROM messages WHERE id = ?",
                replaced[:1],
            )
            database.execute(
                "INSERT INTO messages (id, session, position, kind, active, body) "
                "VALUES (?, ?, ?, 'summary', 1, ?)",
                (summary, self.session, position, encode(outcome.messages[head], head)),
            )
            marked = database.executemany(
                "UPDATE messages SET active = 0, replaced_by = ? WHERE id = ? AND active",
                [(summary, one) for one in replaced],
            )
            if marked.rowcount != len(replaced):
                raise StorageError(f"{self.session!r} was compacted meanwhile by someone else")
        return outcome

    def search(self, query: str, limit: int = 10) -> list[Archived]:
        """Messages of any session that contain every word of the query, newest first."""
        check_text(query=query)
        check_counts(limit=limit)
        words = list(dict.fromkeys(archive_search.fold(query).split()))
        if len(words) > archive_search.MAX_WORDS:
            raise ValueError(
                f"a query takes up to {archive_search.MAX_WORDS} words, got {len(words):,}"
            )
        if not words:
            return []
        condition, values = archive_search.containing(words)
        select = f"SELECT id, session, active, body {_FOUND} {condition}"
        with transaction(self.path) as database:
            rows = database.execute(
                f"{select} ORDER BY search.rowid DESC LIMIT ?", [*values, limit]
            )
            return [Archived(i, name, bool(live), json.loads(body)) for i, name, live, body in rows]

    def recall(self, query: str, limit: int = 3) -> str:
        """Search past conversations. Gives the best line of each message that matches best."""
        check_text(query=query)
        check_counts(limit=limit)
        weights: dict[str, float] = {}
        scores: dict[int, float] = defaultdict(float)
        with transaction(self.path) as database:
            for word in archive_search.keywords(query):
                condition, values = archive_search.containing([word])
                unseen = f"SELECT id {_FOUND} {condition} AND NOT (active AND session = ?)"
                found = database.execute(unseen, [*values, self.session]).fetchall()
                for (one,) in found:
                    weights[word] = 1 / len(found)  # A rare word says more than a common one.
                    scores[one] += weights[word]
            best = sorted(scores, key=lambda one: (scores[one], one), reverse=True)[:limit]
            messages = {one: self._message(database, one) for one in best}
        return "\n".join(
            f"[{one}] {m['role']}: {archive_search.best_line(m, weights)}"
            for one, m in messages.items()
        )

    def _add(self, messages: History, active: bool) -> list[int]:
        check_messages(messages)
        bodies = [encode(message, index) for index, message in enumerate(messages)]
        with transaction(self.path, write=True) as database:
            [(first,)] = database.execute("SELECT coalesce(max(id), 0) + 1 FROM messages")
            ids = list(range(first, first + len(messages)))
            for one, message, body in zip(ids, messages, bodies, strict=True):
                database.execute(
                    "INSERT INTO messages (id, session, position, kind, active, body) "
                    "VALUES (?, ?, ?, 'message', ?, ?)",
                    (one, self.session, one, active, body),
                )
                text = archive_search.fold(archive_search.readable(message))
                database.execute("INSERT INTO search (rowid, text) VALUES (?, ?)", (one, text))
        return ids

    def _rows(self, condition: str) -> dict[int, Message]:
        select = f"SELECT id, body FROM messages WHERE session = ? AND {condition}"
        with transaction(self.path) as database:
            rows = database.execute(f"{select} ORDER BY position", (self.session,))
            return {one: json.loads(body) for one, body in rows}

    def _message(self, database: sqlite3.Connection, one: int) -> Message:
        row = database.execute("SELECT body FROM messages WHERE id = ?", (one,)).fetchone()
        if row is None:
            raise StorageError(f"{self.path} has no message with the id {one!r}")
        message: Message = json.loads(row[0])
        return message
