"""first_files/ was written by the first release. It is never updated."""

import shutil
from datetime import date
from pathlib import Path

from course_lib import Curator, Memory, Skills


def test_memory_files_and_skills_of_the_first_release_open_whole(tmp_path):
    shutil.copytree(Path(__file__).with_name("first_files"), tmp_path, dirs_exist_ok=True)
    prompt = Memory(tmp_path / "memory").prompt()
    assert "We ship on Monday." in prompt and "喜欢简短的回答。" in prompt

    skills = Skills(tmp_path / "skills")
    curator = Curator(skills)
    skills.today = lambda: date(2099, 1, 1)
    assert curator.archive_idle(days=90) == []  # The one that is left is pinned.
    curator.restore("old-job")
    assert skills.names() == ["move-racks", "old-job"]
    assert "First, tell the owner." in skills.load_skill("old-job")
