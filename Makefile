PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --no-compile
TORCH := torch==2.13.0

# pip leaves the compiling of modules to their first import, so the result must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint setup

demo: .venv/has-train
	$(BIN)/heedful train examples/comments.csv --lexicon examples/lexicon.csv -o demo-model
	$(BIN)/heedful evaluate demo-model examples/comments-test.csv
	$(BIN)/heedful explain demo-model "Thanks for the recipe, you absolute 1d10t 🙄"

test: .venv/has-dev
	$(BIN)/pytest -q -n 2 --dist loadfile --durations 8

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/has-dev
	$(PIP) -e ".[benchmarks]"
	$(BIN)/heedful predict builtin:toxicity examples/posts.csv >/dev/null

# On Linux, PyPI's PyTorch brings gigabytes of CUDA. So a CPU build is tried first: one that pip
# already knows of, then PyTorch's own.
.venv/has-torch:
	$(PYTHON) -m venv .venv
	$(PIP) "$(TORCH)+cpu" 2>/dev/null \
		|| $(PIP) --retries 1 "$(TORCH)+cpu" --extra-index-url https://download.pytorch.org/whl/cpu \
		|| $(PIP) "$(TORCH)"
	touch $@

.venv/has-train: .venv/has-torch pyproject.toml
	$(PIP) -e ".[train]"
	touch $@

.venv/has-dev: .venv/has-torch pyproject.toml
	$(PIP) -e ".[dev]"
	touch $@
