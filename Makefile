VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALLED := .venv/installed
PREBID := .venv/prebid.js

.PHONY: setup demo test lint lock forget-kernels

setup: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/bidwright demo --out demo

test: setup $(PREBID)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Real Prebid.js, for one test in a browser. Without npm, that test is skipped.
$(PREBID): | $(INSTALLED)
	-cd .venv && tarball=$$(npm pack --silent prebid.js@11.36.0) \
		&& tar --extract --file $$tarball --strip-components 3 package/dist/not-for-prod/prebid.js && rm $$tarball

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

forget-kernels:
	find src -name '*.nb[ic]' -delete

# Needs uv. Without its header the lock file names no package index.
lock:
	uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate \
		--extra dev pyproject.toml --output-file requirements.lock
