import io
import subprocess
import sys

import pytest

from course_lib import Reply, RequestRefusedError, SimulatedModel, Usage, assistant
from course_lib.agent.chat import terminal
from course_lib.agent.chat.session import Chat
from course_lib.agent.chat.simulated import INTRODUCTION, follow_commands
from course_lib.teaching.scenarios import filler


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    for n in range(1, 13):
        text = f"KEY{n:02} = {n * 7}\n" + filler(2_000, n)
        (folder / f"f{n:02}.txt").write_text(text, encoding="utf-8")
    (folder / "my notes").write_text("one\ntwo words\n", encoding="utf-8")
    return folder


def talk(folder, *lines, window=8_192, model=None):
    shown = []
    model = model or SimulatedModel(window, follow_commands, count_tools=True)
    chat = Chat(model, folder, window, shown.append)
    chat.run(lines)
    return "\n".join(shown), chat


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("list files", "  f12.txt\n  my notes"),
        ("Please list the files.", "  f01.txt"),
        ("ls", "  f01.txt"),
        ('read "my notes"', "my notes:\n  one\n  two words"),
        ("Read f01.txt, f02.txt and f03.txt.", "f03.txt:\n  KEY03 = 21"),
        ("search 'my notes' for two words", "2: two words"),
        ("read f01.txt to f03.txt. Then report KEY02.", "\nKEY02 = 14"),
        ("read f12.txt to f13.txt", "\nError: there is no file 'f13.txt'"),
        ("read ../secret", "outside the agent's folder"),
        ("What is the meaning of life?", INTRODUCTION),
        ("/nonsense", "/nonsense is not a command"),
        ("/help", "/compact"),
        ("/compact", "nothing to compact"),
    ],
)
def test_what_it_understands(folder, line, expected):
    text, _ = talk(folder, line)
    assert expected in text
    assert "I have read" not in text


def test_calls_and_stages_are_shown_and_requests_fit(folder):
    text, _ = talk(folder, "Read f01.txt to f12.txt. Then report KEY12.", window=3_000)
    assert text.count("[tool] read_file") == 12
    assert "[engine] MaskOldResults" in text
    assert text.endswith("KEY12 = 84\n")


def test_a_summary_of_an_old_task_does_not_replace_the_new_one(folder):
    tasks = [f"Read f01.txt to f{n}.txt. Then report KEY{n}." for n in (10, 11, 12)]
    text, chat = talk(folder, *tasks, window=2_500)
    assert "[engine] Summarize" in text
    assert chat.agent.history[-1] == assistant("KEY12 = 84")


def test_compact_shrinks_the_next_request_and_keeps_the_record(folder):
    def last_request(*between):
        text, chat = talk(folder, "read f01.txt f02.txt f03.txt f04.txt", *between, "hi", "/usage")
        assert len(chat.agent.history) == 9
        return int(text.partition("Last request")[2].split()[0].replace(",", ""))

    assert last_request("/compact") < 0.6 * last_request()


def test_reset_forgets_and_quit_stops(folder):
    text, chat = talk(folder, "ls", "/reset", "/usage", "/quit", "ls")
    assert chat.agent.history == []
    assert "Requests      0" in text


@pytest.mark.parametrize("before", [[], ["ls"], ["read f01.txt", "/compact"]])
@pytest.mark.parametrize("length", [2_600, 50_000])
def test_a_message_that_cannot_fit_is_taken_back(folder, before, length):
    text, chat = talk(folder, *before, "x" * length, 'read "my notes"', window=1_000)
    assert text.count("That cannot fit") == 1
    assert "two words" in chat.agent.history[-1]["content"]


def test_a_long_first_message_that_blocks_the_next_is_explained(folder):
    text, chat = talk(folder, "x" * 1_900, "y" * 800, "/reset", "y" * 800, window=1_000)
    assert text.count("if it was long, /reset") == 1
    assert len(chat.agent.history) == 2


def test_any_model_will_do_and_its_refusal_is_survived(folder):
    class Moody:
        def complete(self, messages, tools=()):
            if messages[-1]["content"] == "no":
                raise RequestRefusedError("400 not today")
            return Reply(assistant("Hello."), Usage(100, 5, 40))

    text, _ = talk(folder, "no", "yes", "yes", "/usage", model=Moody())
    assert "refused: 400 not today" in text
    assert "200 tokens in (80 of them cached), 10 out" in text


def test_ctrl_c_in_the_middle_of_a_turn_ends_the_chat(folder):
    def interrupt(request):
        raise KeyboardInterrupt

    text, _ = talk(folder, "ls", "/usage", model=SimulatedModel(8_192, interrupt))
    assert "Requests" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_piped_input_as_people_save_it(monkeypatch, encoding):
    data = io.BufferedReader(io.BytesIO("ls\r\nread café".encode(encoding)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data, encoding="utf-8"))
    assert list(terminal.typed_lines()) == ["ls\n", "read café"]


def test_the_command_on_a_pipe_lets_no_control_character_out(folder):
    (folder / "colour.log").write_text("\x1b[2Jred\x07\x9b\u202e\n", encoding="utf-8")
    command = [sys.executable, "-c", "from course_cli.main import main; main()", "chat"]
    lines = b"read colour.log\n\xff\x1b[0m\n"
    done = subprocess.run([*command, "--folder", folder], input=lines, capture_output=True)
    text = done.stdout.decode("utf-8", "replace")
    assert (done.returncode, done.stderr) == (0, b"")
    assert "I am a simulated model" in text
    assert r"\x1b[2Jred\x07\x9b\u202e" in text
    assert not set(text) & set("\x1b\x07\x9b\u202e")
