import random

import pytest

from course_lib.text_files import ENCODINGS, decode, open_text, read_text

SHORT = [
    *"é 你好 こんにちは 안녕하세요 Привет Γειά שלום مرحبا สวัสดี नमस्ते Hường Żółć 🙂".split(),
    *["", "A0×2", "✓ ok ", "€5", "«", "a\0b", "\x1b[31mé", '<meta charset="windows-1252">é'],
]
NAMES = ["José Müller", "Anaïs Noël", "Søren Ødegård", "Zoë O’Brien", "Éloïse Bœuf", "Šimon Žák"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_texts_in_any_language(encoding):
    assert [decode(text.encode(encoding)) for text in SHORT] == SHORT


def test_valid_utf_8_is_never_read_as_anything_else():
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices(SHORT + NAMES + list("±→█\b\n"), k=chance.randint(1, 6)))
        assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", NAMES)
def test_a_roster_with_one_accented_name(name, encoding):
    text = f"Name,ID\r\nAnn Lee,1\r\n{name},2\r\n"
    assert decode(text.encode(encoding), (*ENCODINGS, "utf_16_le", "utf_16_be")) == text


def test_a_file_from_windows(tmp_path):
    (file := tmp_path / "a.txt").write_bytes("café\r\nthé\r".encode("cp1252"))
    assert read_text(file) == "café\nthé\n"


def test_damaged_text_is_refused_by_line_but_can_be_streamed(tmp_path):
    (file := tmp_path / "a.txt").write_bytes("名字\n".encode() + b"\xff")
    with pytest.raises(ValueError, match=r"a\.txt, line 2, is not readable"):
        read_text(file)
    with open_text(file) as lines:
        assert list(lines) == ["名字\n", "\ufffd"]
