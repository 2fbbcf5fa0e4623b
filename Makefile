VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
VENV := $(BIN)/python$(VERSION)

.PHONY: demo test programs

demo: .venv/installed
	$(BIN)/aspectmill run examples/reviews.csv -o out/demo --rebuild
	$(BIN)/aspectmill report out/demo

test: .venv/installed-test programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$$PATH:$(CURDIR)/.venv/programs/bin" OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

# The report is tested in Chromium. Two more programs check deploy/, where micromamba can get them.
programs: | $(VENV)
	@command -v chromium >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y chromium >/dev/null; } || \
		{ echo "The tests need chromium on PATH. Install it, then run make test again."; exit 1; }
	@[ -x .venv/programs/bin/kustomize ] || ! command -v micromamba >/dev/null || \
		micromamba create -q -y -p "$(CURDIR)/.venv/programs" -c conda-forge docker-compose kustomize

$(VENV):
	@$(PYTHON) -V 2>/dev/null | grep -qF "Python $(VERSION)." || { echo "aspectmill needs Python \
	$(VERSION). Install it, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python$(VERSION)"; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml | $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-test: pyproject.toml | $(VENV)
	$(BIN)/pip install --quiet --editable ".[test]"
	@touch $@ .venv/installed
