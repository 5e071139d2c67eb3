name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: bash .ci/run  # Includes `make test` and `make slow-test`.

  lowest-versions:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make lowest-test

  # What a learner needs, with neither make nor a UTF-8 locale.
  learner:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install uv
      - run: uv sync --frozen
      - run: uv run course demo
      # The author's and the instructor's guides are tested on Linux alone.
      - run: >-
          uv run pytest -n auto -m "not slow" tests/library tests/engine tests/course
          tests/grader/test_exercises.py
          --ignore tests/course/test_writing_an_exercise.py
          --ignore tests/course/test_instructor_guide.py
