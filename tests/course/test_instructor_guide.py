import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from tests.support import ROOT
from tests.term.acting import records, unzipped


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs a POSIX shell")
@pytest.mark.slow
def test_the_guide_works_word_for_word(tmp_path):
    guide = (ROOT / "docs" / "instructor.md").read_text(encoding="utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "JUPYTER_DATA_DIR": str(tmp_path / "data")}
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    counts = re.findall(r"(\d) graded, (\d) unchanged", done.stderr)
    assert counts == [("1", "0"), ("1", "1"), ("1", "1")]  # The last follows the private checks.
    course = tmp_path / "class"
    assert records((course / "marks.csv").read_text("utf-8"))[1]["Trim History (7)"] == "100"
    assert "10/10" in unzipped(course / "feedback.zip")["studentsample_101_5001_feedback.ipynb"]
    rows = records((course / "grades.csv").read_text("utf-8"))
    assert sorted(row["score"] for row in rows) == ["", "", "10", "10"]
    assert (course / "reports" / "index.html").is_file()
    assert list((course / "exchange").rglob("*.html"))
