"""Learning platforms: bringing their downloads in, and the grader that Gradescope runs."""
