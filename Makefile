# Every target sets up what it needs: .venv with pinned versions, and Debian or Ubuntu packages.
BIN := .venv/bin
LAB_PACKAGES := $(shell cat .ci/lab-packages)
TEST_PACKAGES := git postgresql chromium netplan.io
LOCK := $(BIN)/uv pip compile --quiet --universal --no-header --no-annotate
PYTEST_ARGS ?=
# Twice what two cores hold, because lab tests spend much of their time waiting for routers.
WORKERS ?= 4
# The tests start hundreds of processes, and each would otherwise compile the sources again.
unexport PYTHONDONTWRITEBYTECODE
export NETWRIGHT_PYAVD ?= $(CURDIR)/.venv/pyavd

# Debian 12 (bookworm) and Ubuntu 24.04 have FRR 8.4, and Debian 13 (trixie) has FRR 10.3.
OTHER_DEBIAN ?= $(if $(shell grep -sx VERSION_CODENAME=trixie /etc/os-release),bookworm,trixie)
FRR_TESTS := tests/e2e/test_rollout_frr.py tests/vendors/contract/test_frr.py tests/vendors/frr/test_releases.py \
	tests/vendors/frr/test_tenant_releases.py tests/vendors/frr/test_defaults.py \
	tests/twin/emulation/test_agreement.py

.PHONY: install demo test test-frr test-other-frr test-netbox lint sweep fabrics tenant-fabrics bench docs lock lab-packages test-packages

install: .venv/installed

demo: install lab-packages
	$(BIN)/netwright demo

test: lint test-packages .venv/pyavd/installed
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(PYTEST_ARGS)
ifneq ($(shell id -u),0)
	@echo "Not tested with the FRR of Debian $(OTHER_DEBIAN), which needs root: sudo make test-other-frr"
else ifeq ($(PYTEST_ARGS),)
	@$(MAKE) --no-print-directory test-other-frr
endif

# Each of these files mostly waits for its routers, so all run at once.
test-frr: .venv/installed-dev lab-packages
	$(BIN)/pytest -n 6 --dist loadgroup $(FRR_TESTS)

test-other-frr:
	.ci/in-debian $(OTHER_DEBIAN) make test-frr

# NetBox needs Python 3.12 or later, and some minutes to make its tables.
test-netbox: .venv/netbox/installed
	@.ci/install-packages postgresql redis-server
	NETWRIGHT_NETBOX_PROGRAM=$(CURDIR)/.venv/netbox/bin/netbox \
		$(BIN)/pytest --timeout 1800 tests/controller/exports/test_netbox_live.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sweep: .venv/installed-dev test-packages
	$(BIN)/pytest -m sweep --timeout 0 $(PYTEST_ARGS)

# A fabric spends most of its time waiting for its routers.
fabrics: .venv/installed-dev lab-packages
	$(BIN)/pytest -m sweep -n $(or $(FABRIC_WORKERS),8) tests/twin/emulation/test_agreement.py $(PYTEST_ARGS)

# Without KVM each keeps one processor busy. `SEEDS=40-59` runs a part, and each seed's result is printed at once.
tenant-fabrics: .venv/installed-dev lab-packages
	$(BIN)/pytest -v -m sweep -n $(or $(FABRIC_WORKERS),auto) --timeout 1800 \
		tests/twin/emulation/test_tenant_agreement.py $(PYTEST_ARGS)

bench: .venv/pyavd/installed lab-packages
	$(BIN)/python -m tests.benchmarks $(BENCH_ARGS)

docs: .venv/installed-dev
	$(BIN)/python -m tests.docs.generate
	$(BIN)/python -m tests.compiler.test_docs
	$(BIN)/python -m tests.vendors.test_platforms
	$(BIN)/netwright schema intent > docs/schemas/intent.json
	$(BIN)/netwright schema gsc > docs/schemas/gsc.json

lock: .venv/installed-dev
	$(LOCK) --python-version 3.11 --all-extras --output-file constraints.txt pyproject.toml
	echo 'pyavd>=6.4' | $(LOCK) --python-version 3.11 --output-file .ci/pyavd.txt -
	echo netbox | $(LOCK) --python-version 3.12 --overrides .ci/netbox-overrides.txt --output-file .ci/netbox.txt -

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

# pyavd and NetBox each need versions of some libraries that the test tools rule out.
.venv/%/installed: .ci/%.txt .venv/installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip sync --quiet --python $(@D) $<
	@touch $@
