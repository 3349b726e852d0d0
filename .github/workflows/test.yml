name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # The runners have no GPU, and PyTorch's CPU build is several gigabytes smaller.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Run the demo with only what users install
        run: make demo
      - name: Run nbdev_test, ruff, mypy, the export checks and the wheel on Python 3.15
        run: .ci/run

  notebooks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [tools.check .ipynb --start-method spawn, tools.jupyter]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install --editable ".[dev]"
      - run: python -m ${{ matrix.command }}

  # These two start workers by spawning. Windows has no make.
  others:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install --editable ".[dev]"
      - name: Run every notebook
        run: python -m tools.check .ipynb

  installs:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install build
      - name: Install a wheel, an sdist and a git URL, and run the demo
        run: python -m tools.installs
