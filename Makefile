# Short names for the commands. Each makes .venv on first use.
#
#   make train-timit [TIMIT=DIR] [ARGS="KEY=VALUE ..."]   without TIMIT, on the bundled sample
#   make train-atr [ATR=DIR] [ARGS="KEY=VALUE ..."]       likewise
#   make sweep ARGS="KEY=A,B ..." [TIMIT=DIR | ATR=DIR]   a run for each combination, and one table
#   make bench [ARGS="--help"]                            training speed, beside CNTK and PyTorch
#   make install | test | test-gpu | lint
#
# VENV=DIR names another environment than .venv, and PYTHON= the interpreter that makes it.
# CUDA=12 or CUDA=13 installs for a GPU that this machine does not have, and CUDA=none for no GPU.
# With PYTHON=python3, bench and test-gpu use that interpreter's own packages, and need no network.

OWN_PYTHON := $(filter command line,$(origin PYTHON))
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
FROM_CHECKOUT = PYTHONPATH="$$PWD/src$${PYTHONPATH:+:$$PYTHONPATH}" $(if $(OWN_PYTHON),$(PYTHON),$(BIN)/python)
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL := $(PIP) install --quiet --editable

# The newest CUDA that the driver and every card can run: 13, 12, or "old" for neither.
SUITED := $(shell nvidia-smi -L 2>/dev/null | grep -q '^GPU' && \
	nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null | awk -F, ' \
		$$1 + 0 < 580 || $$2 + 0 < 7.5 { twelve = 1 } \
		$$1 + 0 < 525 || $$2 + 0 < 5.2 { old = 1 } \
		END { print((old || !NR) ? "old" : twelve ? 12 : 13) }')
# An installed CUDA stays unless the GPU needs the other. CUDA 12 runs wherever 13 does.
PRESENT := $(patsubst $(VENV)/installed-cuda%,%,$(wildcard $(VENV)/installed-cuda1[23]))
CUDA := $(firstword $(filter 12,$(SUITED) $(PRESENT)) $(filter 13,$(SUITED) $(PRESENT)) none)
$(if $(filter 12 13 none,$(CUDA)),,$(error CUDA is 12, 13 or none, not "$(CUDA)"))
INSTALLED := $(VENV)/installed $(if $(filter none,$(CUDA)),,$(VENV)/installed-cuda$(CUDA))

# The folders reach the shell through the environment, unexpanded, so that any character is safe in them.
export SENONE_TIMIT := $(value TIMIT)
export SENONE_ATR := $(value ATR)
# An empty TIMIT= is a mistake to report, never a wish for the sample.
corpus = $(if $(filter undefined,$(origin $1)),,corpus=$2 "corpus.root=$3$$SENONE_$1$3")
TIMIT_KEYS := $(call corpus,TIMIT,timit)
ATR_KEYS := $(call corpus,ATR,atr503)
# The inner quotes keep a comma in the folder's name from making it two values.
SWEEP_KEYS := $(call corpus,TIMIT,timit,') $(if $(ATR_KEYS),recipe=atr/ctc) $(call corpus,ATR,atr503,')
unexport TIMIT ATR ARGS

.PHONY: help train-timit train-atr sweep install test test-gpu lint bench

help:
	@sed -n '1,/^$$/s/^# \{0,1\}//p' Makefile

train-timit: install
	@$(BIN)/senone run recipe=timit/dnn $(TIMIT_KEYS) $(value ARGS)

train-atr: install
	@$(BIN)/senone run recipe=atr/ctc $(ATR_KEYS) $(value ARGS)

sweep: install
	@$(BIN)/senone run --multirun $(SWEEP_KEYS) $(value ARGS)

install: $(INSTALLED)
ifeq ($(SUITED),old)
	@echo "JAX cannot use this GPU: it needs driver 525 and compute capability 5.2, or later" >&2
endif

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest --numprocesses=2 $(value ARGS)

test-gpu: $(if $(OWN_PYTHON),,install $(VENV)/installed-dev)
	$(FROM_CHECKOUT) -c "import jax; print(jax.devices('gpu'))"
	$(FROM_CHECKOUT) -m pytest tests/nets tests/search tests/hmm tests/training --ignore=tests/training/test_parallel.py $(value ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(if $(OWN_PYTHON),,install)
	@$(FROM_CHECKOUT) benchmarks/speed.py $(value ARGS)

$(VENV)/installed: pyproject.toml
	@echo "Installing senone into $(VENV) (about a minute, once)"
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(INSTALL) .
	@touch $@

# The packages of another CUDA go first, because they have files and plugin names in common with these.
$(VENV)/installed-cuda%: $(VENV)/installed
	@echo "Installing JAX for CUDA $* (a few GB, once)"
	@rm -f $(VENV)/installed-cuda*
	@$(PIP) freeze | grep -Eo '^(jax-cuda[0-9]+-[a-z]+|nvidia-(cudnn|nccl|nvshmem)-cu[0-9]+)' | grep -v $* \
		| xargs -r $(PIP) uninstall --quiet --yes
	@$(INSTALL) ".[cuda$*]"
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	@$(INSTALL) ".[dev]"
	@touch $@
