# With PYTHON=... a target uses that interpreter, and creates no virtual environment.
ifeq ($(origin PYTHON),command line)
SETUP :=
FULL_SETUP :=
else
PYTHON := .venv/bin/python
SETUP := .venv/.installed
FULL_SETUP := .venv/.installed-extras
endif
EDGECACHE := $(PYTHON) -m edgecache

PYTHON_VERSION := $(shell cat "$$(dirname "$(strip $(MAKEFILE_LIST))")/.python-version")
VERSIONED_PYTHON := python$(PYTHON_VERSION)
# Running it rejects an inactive pyenv shim, and Debian's Python without its venv package.
CREATE_VENV = $(or \
	$(shell $(VERSIONED_PYTHON) -c 'import ensurepip' 2>/dev/null \
		&& echo $(VERSIONED_PYTHON) -m venv --clear .venv), \
	$(shell uv --version >/dev/null 2>&1 \
		&& echo uv venv --clear --seed --python $(PYTHON_VERSION) .venv), \
	$(error Install Python $(PYTHON_VERSION) with its venv module, or uv (https://docs.astral.sh/uv)))

# Recipes read these as environment variables, so spaces and quotes in them need no escaping.
export DATASET ROOT RECIPE SEED

.PHONY: help install test lint pytest fuzz demo edges train bench gpu-report

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

install: $(FULL_SETUP) ## Set up .venv, with every extra

# mypy uses one core, so it runs beside the tests instead of before them.
test: $(FULL_SETUP) ## Lint, check types and run the tests
	$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: $(FULL_SETUP) ## Lint and check types only
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PYTHON) -c 'from importlinter.cli import lint_imports_command as lint; lint()'

pytest: $(FULL_SETUP) ## Run the tests only
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest -n 2 --dist worksteal

fuzz: $(FULL_SETUP) ## Fuzz the file readers with thousands of random inputs
	$(PYTHON) -m pytest -k test_any --hypothesis-profile fuzz

demo: $(SETUP) ## Run the pipeline on a small synthetic data set
	$(EDGECACHE) demo

edges: $(SETUP) ## Build or finish cache/NAME: DATASET=NAME [ROOT=data/NAME] [ARGS=...]
	@test -n "$$DATASET" || { echo "Name the data set: make edges DATASET=pacs ROOT=dir" >&2; exit 2; }
	@root="$${ROOT:-data/$$DATASET}"; case "$$root" in "~/"*) root="$$HOME/$${root#??}";; esac; \
	$(EDGECACHE) extract "$$root" --dataset "$$DATASET" --out "cache/$$DATASET" $(ARGS)

train: $(SETUP) ## Train and score: [DATASET=the newest cache] [RECIPE=default] [SEED=N] [ARGS=...]
	@newest=$$(ls -t cache/*/shard_000.h5 cache/*/*.npz 2>/dev/null | head -n 1 | cut -d / -f 2); \
	name="$${DATASET:-$$newest}"; recipe=$$(basename "$$RECIPE" .yaml); \
	test -n "$$name" || { echo "No cache yet: make edges DATASET=name ROOT=dir" >&2; exit 2; }; \
	$(EDGECACHE) train "cache/$$name" --out "runs/$$name$${recipe:+-$$recipe}$${SEED:+-seed$$SEED}" \
		--recipe "$${RECIPE:-default}" $${SEED:+--seed "$$SEED"} $(ARGS)

bench: $(SETUP) ## Time each stage beside its reference implementation
	$(PYTHON) -m benchmarks $(ARGS)

gpu-report: $(FULL_SETUP) ## Run the CUDA tests and benchmarks, and write gpu-report.md
	$(PYTHON) -m pytest tests/test_cuda.py
	$(PYTHON) -m benchmarks --device cuda --out gpu-report.md $(ARGS)

# A .venv of another Python version lacks this file, and is replaced.
.venv/bin/$(VERSIONED_PYTHON):
	$(CREATE_VENV)

.venv/.installed: setup.cfg | .venv/bin/$(VERSIONED_PYTHON)
	$(PYTHON) -m pip install -e '.[parquet]'
	touch $@

.venv/.installed-extras: setup.cfg | .venv/bin/$(VERSIONED_PYTHON)
	$(PYTHON) -m pip install -e '.[draw,lsun,onnx,parquet,dev]'
	touch .venv/.installed $@
