"""Runs a student's code in another process. Nothing in here may import a check."""
