"""Measurements of a real, small language model, and the code that makes them (chapters 14, 16).

`results` reads what was recorded. Only making a `SmallModel` needs torch and transformers.
"""

from course_lib.teaching.experiments.recall import POSITIONS, haystack
from course_lib.teaching.experiments.results import load_results, recall_rate, select, wilson
from course_lib.teaching.experiments.small_model import Shape, pairs
from course_lib.teaching.experiments.summaries import JOBS

__all__ = [
    "JOBS",
    "POSITIONS",
    "Shape",
    "haystack",
    "load_results",
    "pairs",
    "recall_rate",
    "select",
    "wilson",
]
