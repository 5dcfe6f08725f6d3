# This workflow has not yet run: only its Linux commands have, outside GitHub.
name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: "8.0.x"
      - name: Take PyTorch for the CPU, as the default build is several GB
        run: |
          python -m venv .venv
          .venv/bin/pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
      - run: scripts/test
      - run: pip install uv && python scripts/check_wheels.py

  # The engine clients, the browser, the proxy and TensorRT need the tools that scripts/test installs on Linux.
  python:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[train,dev]"
      - run: >-
          pytest tests/client tests/conformance tests/daemon tests/data/test_prepare.py tests/engine tests/gestures
          tests/input tests/pose tests/rig tests/speech tests/training -k "not compiles and not proxy"

  install:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python scripts/check_install.py
      - run: python scripts/build_daemon.py
      - run: python scripts/check_install.py --daemon dist/kinesic
      - name: Archive it, as an artifact would lose the executable's mode
        run: tar -czf kinesic.tar.gz -C dist kinesic
      - uses: actions/upload-artifact@v4
        with:
          name: daemon-${{ matrix.system }}
          path: kinesic.tar.gz
