"""The final project (chapter 18): real runs, a scorer, and the course's policies to beat."""

from course_lib.teaching.project.jobs import Job, job_of, load_jobs, make_jobs
from course_lib.teaching.project.policies import course_policies, halving
from course_lib.teaching.project.scoring import Score, Standing, practice_standings, score

__all__ = [
    "Job",
    "Score",
    "Standing",
    "course_policies",
    "halving",
    "job_of",
    "load_jobs",
    "make_jobs",
    "practice_standings",
    "score",
]
