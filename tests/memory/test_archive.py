import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from course_lib import (
    ContextEngine,
    DropOldest,
    MessageError,
    assistant,
    call,
    pairing_errors,
    result,
    system,
    tool_call,
    user,
)
from course_lib.engine.summarizers import SummaryFailedError
from course_lib.memory import Archive, StorageError

CHAT = [system("Rules."), user("Go."), call("a"), result("a", "word " * 900), user("More.")]
COMPACTED = [CHAT[0], user("[Compacted]\n\nShort."), CHAT[-1]]
ODD = [
    {"role": "assistant", "content": None, "x-new": {"z": [1, 1.0, True, None], "a": 2**70}},
    {"content": [{"type": "image_url", "image_url": {"url": "a.png"}}], "role": "user"},
    {"role": "user"},
    user("half \ud83d, halves \ud83d\ude00, whole \U0001f600, \0 NUL \r\n"),
]


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def short(messages):
    return "Short."


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "what? #1 100%.db")


def test_restore_gives_messages_back_exactly(archive):
    ids = archive.store(ODD)
    again = Archive(archive.path)
    assert again.restore() == ODD
    assert ascii(again.restore(ids[::-1])) == ascii(ODD[::-1])  # Key order and types too.
    assert [hit.message for hit in again.search("\ud83d NUL")] == ODD[-1:]
    with pytest.raises(StorageError, match="no message with the id 99"):
        again.restore([99])


@pytest.mark.parametrize("value", [(1, 2), {1: 2}, b"x", float("nan")])
def test_what_json_would_alter_is_refused_with_its_whole_batch(archive, value):
    with pytest.raises(MessageError, match=r"messages\[1\] cannot be stored"):
        archive.store([user("Fine."), {"role": "user", "extra": value}])
    assert archive.restore() == []


def test_a_file_of_format_1_opens(tmp_path):
    """The fixture stands for users' files. Never remake it."""
    archive = Archive(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path))
    assert archive.active() == COMPACTED
    assert archive.restore() == CHAT
    assert Archive(archive.path, "odd").restore() == ODD
    assert [hit.id for hit in archive.search("word")] == [4]
    assert archive.append([user("New.")]) == [11]


@pytest.mark.parametrize("kind", ["newer", "other database", "with a log", "text", "one byte"])
def test_a_file_it_cannot_read_is_refused_untouched(tmp_path, kind):
    path, complaint = tmp_path / "file.db", "file.db is not an archive"
    if kind == "newer":
        Archive(path).store(CHAT)
        sql(path, "PRAGMA user_version = 2")
        complaint = "file.db has archive format 2, and this release reads up to 1"
    elif kind == "other database":
        sql(path, "CREATE TABLE messages (id); PRAGMA user_version = 1")
    elif kind == "with a log":
        with closing(sqlite3.connect(tmp_path / "live")) as live:
            live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
            for suffix in ("", "-wal"):
                shutil.copy(tmp_path / f"live{suffix}", f"{path}{suffix}")
    else:
        path.write_bytes(b"My notes.\n" * 50 if kind == "text" else b"\n")
    before = snapshot(tmp_path)
    with pytest.raises(StorageError, match=complaint):
        Archive(path)
    assert snapshot(tmp_path) == before


def test_an_upgrade_by_another_process_stops_this_one(archive):
    sql(archive.path, "PRAGMA user_version = 2")
    with pytest.raises(StorageError, match="format 2"):
        archive.store(CHAT)


def test_search_finds_chinese_quotes_and_operators(archive):
    texts = [
        "请帮我查一下北京的天气",
        'He said "don\'t" AND left',
        "NEAR(a b) c* -d col:e ^f 5% x_y",
    ]
    escaped = assistant(None, tool_call("a", "write"))
    escaped["tool_calls"][0]["function"]["arguments"] = '{"city": "\\u4e0a\\u6d77"}'
    archive.store([*map(user, texts), escaped, user("ＳＴＲＡẞＥ")])
    queries = {
        1: ["京", "北京", "北京的天气", "天气 查一下"],
        2: ['"don\'t"', "AND", "'t\"", 'said "'],
        3: ["NEAR(a", "c*", "*", "-d", "col:e", "^f", "%", "x_y", "("],
        4: ["上海"],
        5: ["strasse"],
        None: ["南京", "said OR 北京", "sai*", "s_id", "'; DROP TABLE messages; --", "", " ", "\0"],
    }
    for expected, some in queries.items():
        for query in some:
            assert [hit.id for hit in archive.search(query)] == [expected] * bool(expected), query


def test_search_agrees_with_pythons_in(archive):
    rng, letters = Random(12), 'aB北京"* '
    texts = ["".join(rng.choices(letters, k=40)) for _ in range(30)]
    archive.store([user(text) for text in texts])
    for _ in range(100):
        query = rng.choice("a北") + "".join(rng.choices(letters, k=rng.randrange(5)))
        words = query.lower().split()
        expected = [text for text in texts[::-1] if all(word in text.lower() for word in words)]
        assert [hit.message["content"] for hit in archive.search(query, 30)] == expected


def test_recall_prefers_rare_words_and_skips_what_is_in_view(archive):
    archive.store(
        [user("x " * 900 + "the owner is ops"), user("a\n我住在北京\nb"), *[user("the")] * 5]
    )
    archive.append([user("Who is the owner?")])
    assert archive.recall("Who is the owner?", 1).endswith("the owner is ops…")
    assert archive.recall("北京天气怎么样？") == "[2] user: 我住在北京"
    assert archive.recall("who") == ""
    assert Archive(archive.path, "later").recall("who") == "[8] user: Who is the owner?"


def test_compaction_cleans_saves_summarises_and_then_marks(archive):
    archive.append(CHAT)
    seen = []

    def summarize(middle):
        assert seen == [middle] and len(middle[-1]["content"]) <= 2_000
        assert archive.active() == CHAT
        return "Short."

    assert not archive.compact(summarize, threshold=9_999, keep_tail=1).compacted
    assert archive.compact(summarize, keep_tail=1, save=seen.append) == (COMPACTED, 3, True)
    assert archive.active() == COMPACTED
    assert [hit.active for hit in archive.search("word")] == [False]
    archive.append([assistant("Yes.")])
    archive.compact(short, keep_tail=1)
    assert archive.active() == [*COMPACTED[:2], assistant("Yes.")]
    assert archive.restore() == [*CHAT, assistant("Yes.")]


def test_a_failed_step_changes_nothing(archive):
    archive.append(CHAT)
    with pytest.raises(ZeroDivisionError):
        archive.compact(short, keep_tail=1, save=lambda middle: 1 / 0)
    with pytest.raises(SummaryFailedError):
        archive.compact(lambda middle: " ", keep_tail=1)
    assert archive.active() == CHAT


def test_of_two_compactions_at_once_only_one_lands(archive):
    def rival(middle):
        archive.compact(short, keep_tail=1)
        archive.append([assistant("Meanwhile.")])

    archive.append(CHAT)
    with pytest.raises(StorageError, match="compacted meanwhile"):
        archive.compact(lambda middle: "Late.", keep_tail=1, save=rival)
    assert archive.active() == [*COMPACTED, assistant("Meanwhile.")]


def test_as_on_remove_it_holds_all_that_the_engine_lets_go(archive):
    engine = ContextEngine(400, stages=[DropOldest()], on_remove=archive.store)
    record = CHAT[:2]
    for n in range(20):
        record = [*record, call(f"c{n}"), result(f"c{n}", f"fact{n} " * 30)]
        view = engine.prepare(record).messages
    assert len(view) < 20 and not pairing_errors(view)
    assert view[:2] + archive.restore() + view[2:] == record


KILLER = """
import itertools, os, shutil, signal, sqlite3, sys
from course_lib.memory import Archive

def step(name, value=None):
    if next(steps) == point:
        print(name.split()[0], flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    return value

def connect(*args, real=sqlite3.connect, **named):
    database = real(*args, **named)
    database.execute("PRAGMA cache_size = 1")  # So that uncommitted pages reach the file.
    database.set_trace_callback(lambda sql: sql.startswith(("INS", "UPD", "COM")) and step(sql))
    return database

for point in range(50):
    steps, path = itertools.count(), shutil.copy(sys.argv[1], f"{sys.argv[2]}/{point}.db")
    if not os.fork():
        archive, sqlite3.connect = Archive(path), connect
        archive.compact(
            lambda m: step("summarise", "Long. " * 9000), keep_tail=1,
            clean=lambda m: step("clean", m), save=lambda m: step("save"),
        )
        step("done")
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.mark.skipif(not hasattr(os, "fork") or not hasattr(signal, "SIGKILL"), reason="POSIX only")
def test_a_process_killed_at_any_step_of_compaction_loses_nothing(archive, tmp_path):
    archive.store(ODD)
    archive.append(CHAT)
    command = [sys.executable, "-c", KILLER, archive.path, tmp_path]
    points = subprocess.check_output(command, encoding="utf-8", timeout=60).split()
    assert points[1:] == "clean save summarise INSERT UPDATE UPDATE UPDATE COMMIT done".split()
    half_written = tmp_path / f"{len(points) - 2}.db"
    assert half_written.read_bytes() != archive.path.read_bytes()

    for number, point in enumerate(points):
        survivor = Archive(tmp_path / f"{number}.db")
        assert survivor.restore() == ODD + CHAT, point
        assert len(survivor.search("word")) == 1, point
        if point == "done":
            assert survivor.active()[1] == user("[Compacted]\n\n" + "Long. " * 9000)
        else:
            assert survivor.active() == CHAT, point
        assert survivor.compact(short, keep_tail=1).messages == COMPACTED, point


@pytest.mark.parametrize("query", ['print("hi")', r"C:\temp\new", '"h', 'say "hi" \\t'])
def test_arguments_with_quotes_and_backslashes_are_found(tmp_path, query):
    archive = Archive(tmp_path / "archive.db")
    wrote = assistant(None, tool_call("a", code='print("hi") # say "hi"', path=r"C:\temp\new"))
    archive.store([wrote, user("Something else.")])
    assert [hit.message for hit in archive.search(query)] == [wrote]
