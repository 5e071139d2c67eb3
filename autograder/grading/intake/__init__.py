"""Finds the student's code in whatever was handed in, without running any of it."""
