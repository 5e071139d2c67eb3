# Needs only Python 3.11 or later, make and git. A missing uv is installed into .uv/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .uv/bin/uv)
BIN := .venv/bin
SYNC := $(UV) sync --frozen --inexact --compile-bytecode
# The tests start hundreds of processes. Where Python may not save bytecode, each would compile it.
COMPILE := $(BIN)/python -m compileall -q course_lib autograder course_cli
PARALLEL := -n auto --maxprocesses 4 --dist worksteal

.PHONY: lab test slow-test lowest-test browser-test lint build book serve-book setup

lab: setup
	$(BIN)/course lab $(ARGS)

test: setup
	$(COMPILE)
	$(BIN)/pytest $(PARALLEL) -m "not slow" $(ARGS)

slow-test: setup
	$(COMPILE)
	$(BIN)/pytest $(PARALLEL) -m slow $(ARGS)

# `make test` with the oldest version of each dependency that pyproject.toml allows.
lowest-test: | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) .venv-lowest
	$(UV) pip install --quiet --python .venv-lowest --compile-bytecode \
		--resolution lowest-direct --editable . --group dev --requirements pyproject.toml \
		--extra cluster --extra langchain --extra openai-agents --extra providers --extra pydantic-ai
	.venv-lowest/bin/pytest $(PARALLEL) -m "not slow" $(ARGS)

# Needs Chromium on the path, or named by CHROMIUM.
browser-test: book
	$(SYNC) --group browser
	$(BIN)/pytest tests/browser $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

build: setup
	$(BIN)/course build $(ARGS)

book: try/node_modules/.installed setup
	$(SYNC) --extra book
	rm -rf _book
	$(BIN)/python docs/book/gather.py _book/source
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/book _book/source _book/html
	$(BIN)/python try/build.py _book/html/try
	@echo "The book is in _book/html. To read it in a browser: make serve-book"

# The page in try/ works only on a web server.
serve-book: book
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _book/html $(ARGS)

try/node_modules/.installed: try/package.json try/package-lock.json
	@command -v node >/dev/null && command -v npm >/dev/null || \
		{ echo "The book needs Node.js 18 or later, with npm. Install them and try again."; exit 1; }
	cd try && npm ci --no-audit --no-fund
	touch $@

setup: .venv/.synced

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(SYNC)
	touch $@

# Debian's Python may lack venv, and another may lack pip, so either will do.
.uv/bin/uv:
	$(PYTHON) -m pip install --quiet --target .uv uv || \
		($(PYTHON) -m venv --clear .uv && .uv/bin/python -m pip install --quiet uv)
