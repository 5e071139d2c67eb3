"""From one submission to one mark. Start with `grader.py`."""
