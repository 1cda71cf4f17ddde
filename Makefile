# Every target sets up what it needs: .venv with pinned versions, and Debian or Ubuntu packages.
BIN := .venv/bin
LAB_PACKAGES := frr frr-pythontools openssh-server openssh-client nftables iputils-ping iproute2 lldpd procps
TEST_PACKAGES := git postgresql chromium
PYTEST_ARGS ?=
# Twice what two cores hold, because lab tests spend much of their time waiting for routers.
WORKERS ?= 4
# The tests start hundreds of processes, and each would otherwise compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint sweep bench docs lock lab-packages test-packages

install: .venv/installed

demo: install lab-packages
	$(BIN)/netwright demo

test: lint test-packages
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sweep: .venv/installed-dev test-packages
	$(BIN)/pytest -m sweep --timeout 0 $(PYTEST_ARGS)

bench: .venv/installed-dev lab-packages
	$(BIN)/python -m tests.benchmarks $(BENCH_ARGS)

docs: .venv/installed-dev
	$(BIN)/python -m tests.docs.generate

lock: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

lab-packages:
	@.ci/install-packages $(LAB_PACKAGES)

test-packages:
	@.ci/install-packages $(LAB_PACKAGES) $(TEST_PACKAGES)

$(BIN)/pip:
	@.ci/create-venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Netwright and its dependencies into .venv, at the versions in constraints.txt"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Netwright, its extras and the test tools into .venv, at the versions in constraints.txt"
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[batfish,dask,postgres,dev]'
	@touch $@ .venv/installed
