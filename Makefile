# Every target sets up the environment that it needs. `make help` lists them.

PYTHON_VERSION := $(shell cat .python-version)
LATEST_VERSION := 3.15
comma := ,
# The path of Python $1, or nothing. PYENV_VERSION overrides .python-version for pyenv's shims.
find_python = $(shell for name in python$1 python3; do PYENV_VERSION=$1 $$name -c \
	'import sys; assert "%d.%d" % sys.version_info[:2] == "$1"; print(sys.executable)' \
	2>/dev/null && break; done)
ifndef PYTHON
PYTHON := $(call find_python,$(PYTHON_VERSION))
endif
MISSING_PYTHON := Python $(PYTHON_VERSION) not found. Run `uv python install $(PYTHON_VERSION)`, or pass PYTHON=path.
has_dev_version = "$1" -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")' 2>/dev/null

VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# The demo also runs on the latest Python, in an environment that no other target uses.
DEMO_PYTHON = $(or $(PYTHON),$(call find_python,$(LATEST_VERSION)))
DEMO_VENV := $(shell { test -e "$(VENV)" || $(call has_dev_version,$(PYTHON)); } \
	&& echo "$(VENV)" || echo "$(VENV)-demo")
MAKEFLAGS += --no-print-directory

# An environment that is a link may serve other checkouts too, so it is used as it is.
INSTALL ?= $(shell test -L "$(VENV)" && echo no || echo yes)
ifeq ($(INSTALL),yes)
USER_ENV := $(DEMO_VENV)/.blocks-user
DEV_ENV := $(VENV)/.blocks-dev
endif
METADATA := .python-version settings.ini setup.py pyproject.toml

# Where Quarto is not installed, the docs are built with conda-forge's.
ifeq ($(shell command -v quarto),)
QUARTO_ENV ?= .venv-quarto
QUARTO := $(QUARTO_ENV)/bin/quarto
WITH_QUARTO := micromamba run -p "$(abspath $(QUARTO_ENV))"
endif

.PHONY: help demo test export outputs jupyter bench speed-page docs installs install

help:
	@echo 'make demo [FOLDER=photos]     train a small model on class folders, or on drawn shapes'
	@echo 'make test [NBS="01 split"]    run every check, or only the notebooks named'
	@echo 'make export                   write blocks/ from nbs/'
	@echo 'make outputs [NBS=...]        run notebooks and store their outputs'
	@echo 'make jupyter [NBS=...]        run each notebook alone in a Jupyter kernel'
	@echo 'make bench [ARGS=--help]      time blocks against other loaders'
	@echo 'make speed-page               write the last timings to nbs/speed.md'
	@echo 'make docs                     build the site in _docs/ (needs Quarto or micromamba)'
	@echo 'make installs                 try a wheel, an sdist and a git URL in a clean environment'
	@echo 'make install                  only set up the development environment'
	@echo 'VENV=folder picks another environment, and INSTALL=no leaves it untouched.'

demo: $(USER_ENV)
	@"$(abspath $(DEMO_VENV))/bin/python" -m blocks demo $(if $(FOLDER),"$(FOLDER)")

test: $(DEV_ENV)
	@"$(BIN)/python" -m tools.check $(NBS) $(ARGS)

export: $(DEV_ENV)
	@"$(BIN)/python" -m tools.export

outputs: $(DEV_ENV)
	@"$(BIN)/python" -m tools.outputs $(NBS) $(ARGS)

jupyter: $(DEV_ENV)
	@"$(BIN)/python" -m tools.jupyter $(NBS) $(ARGS)

bench: export BLOCKS_DATA ?= $(wildcard ../shared/data)
bench: $(DEV_ENV)
	@"$(BIN)/python" -m benchmarks $(ARGS)

speed-page: $(DEV_ENV)
	@"$(BIN)/python" -m benchmarks.page $(ARGS)

docs: $(DEV_ENV) $(QUARTO)
	@$(WITH_QUARTO) env PYTHONPATH="$(CURDIR)" "$(BIN)/python" -m tools.docs

installs: $(DEV_ENV)
	@"$(BIN)/python" -m tools.installs $(ARGS)

install: $(DEV_ENV)

%/bin/quarto:
	@command -v micromamba >/dev/null || { echo "Install Quarto first: https://quarto.org"; exit 1; }
	micromamba create -q -y -p "$(abspath $*)" -c conda-forge quarto

$(VENV)/pyvenv.cfg:
	@$(call has_dev_version,$(PYTHON)) || { echo '$(MISSING_PYTHON)' >&2; exit 1; }
	"$(PYTHON)" -m venv "$(VENV)"

$(VENV)-demo/pyvenv.cfg:
	@"$(DEMO_PYTHON)" -c 'import sys; sys.exit(sys.version_info < ($(subst .,$(comma),$(PYTHON_VERSION))))' \
		2>/dev/null || { echo '$(MISSING_PYTHON)' >&2; exit 1; }
	"$(DEMO_PYTHON)" -m venv "$(@D)"

$(DEMO_VENV)/.blocks-user: $(METADATA) | $(DEMO_VENV)/pyvenv.cfg
	"$(abspath $(@D))/bin/python" -m pip install --editable .
	@touch $@

# nbdev 3 hyphenates its commands. The links keep the names that its users know.
$(VENV)/.blocks-dev: $(METADATA) | $(VENV)/pyvenv.cfg
	@$(call has_dev_version,$(BIN)/python) || { \
		echo '$(VENV) does not have Python $(PYTHON_VERSION). Delete it and run make again.' >&2; exit 1; }
	"$(BIN)/python" -m pip install --editable ".[dev]"
	@for name in test export clean; do ln -sf nbdev-$$name "$(BIN)/nbdev_$$name"; done
	@touch $@ $(VENV)/.blocks-user
