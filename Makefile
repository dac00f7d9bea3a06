# Each target installs what it needs into .venv, so python3 (3.11 or later) is all that you need.
PYTHON ?= python3
BIN := .venv/bin
# Without its bytecode, an editable install takes a third of a second longer to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-arm test-gpu lint fuzz bench bench-gpu docs clean

demo: .venv/has-teal
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# Needs a cross compiler and qemu (Debian: gcc-aarch64-linux-gnu, qemu-user).
test-arm: .venv/has-test
	$(BIN)/pytest tests/arm $(ARGS)

# These two need an NVIDIA GPU, and the second needs PyTorch for CUDA in .venv.
test-gpu: .venv/has-test
	TEAL_TEST_DEVICE=cuda $(BIN)/pytest tests/gpu $(ARGS)

bench-gpu: .venv/has-cuda
	$(BIN)/python -m benchmarks.gpu $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

fuzz: .venv/has-test
	HYPOTHESIS_PROFILE=long $(BIN)/pytest -n 2 --dist worksteal tests/property $(ARGS)

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/has-teal
	$(BIN)/python docs/make_reference.py

clean:
	rm -rf .venv build dist *.egg-info .hypothesis .pytest_cache .ruff_cache .import_linter_cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-teal: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
