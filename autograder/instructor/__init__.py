"""Running a class: collecting work, grading it all, reports, and the students' edition."""
