"""The capstone (chapter 15): five scenarios, a scorer, and the course's policies to beat."""

from course_lib.teaching.capstone.policies import COURSE_POLICIES
from course_lib.teaching.capstone.questions import load_recording
from course_lib.teaching.capstone.scenarios import SCENARIOS, make_scenario
from course_lib.teaching.capstone.scoring import Scorecard, play, score_policy

__all__ = [
    "COURSE_POLICIES",
    "SCENARIOS",
    "Scorecard",
    "load_recording",
    "make_scenario",
    "play",
    "score_policy",
]
