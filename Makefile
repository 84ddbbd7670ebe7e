PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
LOWEST := .venv/lowest
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# Between them, these use every core dependency.
LOWEST_TESTS := \
	tests/api/test_vector_wrapper.py \
	tests/api/test_wrappers.py::test_it_passes_gymnasiums_checker \
	tests/api/test_wrappers.py::test_a_person_paces_the_outside_learner \
	tests/cli/test_commands.py::test_help_imports_nothing_heavy \
	tests/cli/test_commands.py::test_from_teach_to_export \
	tests/control/test_exports.py::test_onnx_runtime_acts_as_the_policy_does \
	tests/control/test_filming.py::test_a_film_shows_the_very_steps_that_are_stored \
	tests/control/test_filming.py::test_an_ending_is_a_marked_still_that_fills_the_clip \
	tests/runs/test_folder.py \
	tests/studies/test_runner.py::test_a_single_run_has_a_report \
	tests/studies/test_runner.py::test_workers_fit_in_memory \
	tests/studies/test_statistics.py \
	tests/web/test_http.py --deselect tests/web/test_http.py::test_a_crowd

.PHONY: run test test-lowest lint

run: .venv/core
	$(BIN)/rather teach Pendulum-v1 --ask "Swing the pendulum up and hold it there" --labels 30 $(ARGS)

# Tests start hundreds of processes, which would each compile the source where Python may not cache it.
test: .venv/extras
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) $(ARGS)

test-lowest: $(LOWEST)/ready
	OMP_NUM_THREADS=1 $(LOWEST)/bin/python $(PYTEST) $(LOWEST_TESTS) $(ARGS)

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,dev]"
	touch $@ .venv/core

# An environment laid over .venv: it holds only what differs, and finds PyTorch, pip and pytest beneath.
$(LOWEST)/ready: .venv/extras tests/lowest.py
	$(BIN)/python tests/lowest.py $(LOWEST)
	touch $@
