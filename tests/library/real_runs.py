"""The text of real runs. It is not in the repository, so the tests that read it may skip."""

import json
import lzma
from functools import cache

import pytest

from tests.transcripts.recorded import DATA

needs_real_runs = pytest.mark.skipif(
    not (DATA / "transcripts").is_dir(), reason="the real runs' text is not on this machine"
)


@cache
def real_runs(name):
    if name == "coding":
        return [json.loads((DATA / "transcripts" / "coding-run.json").read_bytes())]
    if name == "coding-runs":
        data = lzma.decompress((DATA / "transcripts" / "coding-runs.jsonl.xz").read_bytes())
    else:
        data = (DATA / "transcripts" / "tau-bench-airline.jsonl").read_bytes()
    return [json.loads(line)["messages"] for line in data.splitlines()]
