BIN := .venv/bin
# Many images set this. Each process that a test starts would then compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup quick test test-tools check demo lock

setup: .venv/.ready
	@scripts/install-system-packages run

.venv/.ready: pyproject.toml requirements.lock
	@scripts/install-system-packages run
	python3 -m venv .venv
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

test-tools: setup
	@scripts/install-system-packages test

# Two processes more than there are cores, since many tests wait for a server or a registry.
test: setup
	@$(MAKE) --no-print-directory --jobs 2 check test-tools
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 2)) --dist loadfile --no-loadscope-reorder

# Not uv.lock, which records the address of whichever registry was used.
lock: .venv/.ready
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --generate-hashes \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.lock
