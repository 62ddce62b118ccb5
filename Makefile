# Each target installs what it needs into .venv, so Python 3.14 or 3.15 and make are enough.

# 3.14 comes first because nutpie, qdldl and glum have no wheels for 3.15.
PYTHON ?= $(shell for python in python3.14 python3.15 python3; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --editable . --requirements pyproject.toml

.PHONY: demo test lint format site refresh-docs wheel benchmarks clean

demo: .venv/has-foretell
	$(BIN)/foretell predict "dist ~ speed" examples/cars.csv --new examples/cars_new.csv --family gamma --above 60

# The two workers fill two cores, where idle BLAS threads would spin.
test: .venv/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/has-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

site: .venv/has-docs
	$(BIN)/python -m zensical build --clean --strict

refresh-docs: .venv/has-test
	$(BIN)/python tests/docs/pages.py refresh $(ARGS)

wheel: $(BIN)/uv
	$(BIN)/uv build --quiet --clear --python $(BIN)/python

# Those two variables tie OpenBLAS to a generic processor, which would slow both sides.
benchmarks: .venv-peers/has-peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-peers/bin/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv .venv-peers .cache .*_cache dist site

$(BIN)/uv:
	$(or $(PYTHON),$(error foretell needs Python 3.14 or 3.15; name one with PYTHON=/path/to/python)) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/has-foretell: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python .venv
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python .venv --all-extras --group $*
	@touch $@

# The peers live apart: one of them installs a package named `tests`, which would hide ours.
.venv-peers/has-peers: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peers
	$(INSTALL) --python .venv-peers --extra dask --group peers
	@touch $@
