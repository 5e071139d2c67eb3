"""Each state_format file is a record, a saved state and its view. They are never updated."""

import json
from pathlib import Path

import pytest

from course_lib import ContextEngine


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_state_gives_its_view_with_no_new_summary(version):
    saved = json.loads(Path(__file__).with_name(f"state_format_{version}.json").read_bytes())
    summarised = []
    engine = ContextEngine(600, summarize=summarised.append)
    engine.restore(saved["state"])
    assert engine.prepare(saved["record"]).messages == saved["view"] != saved["record"]
    assert summarised == []
