BIN := .venv/bin
PYTHON := python3
# One at a time, since apt fails where another holds its lock.
PACKAGES := flock scripts scripts/install-system-packages
# Many images set this. Each process that a test starts would then compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup quick test test-tools test-bytecode check demo lock

setup: .venv/.ready
	@$(PACKAGES) run

.venv/.ready: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' || $(PACKAGES) run
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "$$(grep -o '^uv==[0-9.]*' requirements.lock)"
	$(BIN)/uv pip install --quiet --python $(BIN)/python --require-hashes -r requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

demo: setup
	$(BIN)/python -m examples.demo

check: .venv/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/mypy --strict --no-namespace-packages --exclude '^$$' $$(find bot -path '*/sandboxed/*.py')
	$(BIN)/deptry bot handlers report_formats
	$(BIN)/lint-imports

quick: setup check
	$(BIN)/pytest --quiet --numprocesses $$(nproc) --dist loadfile -m "not slow"

test-tools:
	@$(PACKAGES) test

# Or each test process would compile the same files at once. The real run reports any error.
test-bytecode: .venv/.ready
	@$(BIN)/pytest --collect-only >/dev/null || true

# Two processes more than there are cores, since many tests wait for a server or a registry.
test:
	@$(MAKE) --no-print-directory --jobs 3 test-tools check test-bytecode
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 2)) --dist loadfile --no-loadscope-reorder

# Not uv.lock, which records the address of whichever registry was used.
lock: .venv/.ready
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --generate-hashes \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.lock
