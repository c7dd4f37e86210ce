# Tests every change, and keeps an sdist and wheels with the run. It publishes nothing.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    name: All checks, and the sdist
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  tests:
    name: Tests on ${{ matrix.runner }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.12", target: test }
          - { runner: ubuntu-24.04, python: "3.13", target: test }
          - { runner: ubuntu-24.04-arm, python: "3.13", target: test-engine }
          - { runner: macos-15, python: "3.13", target: test-engine }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.target }}

  flux:
    name: Tests with live Flux instances
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      # Ubuntu 24.04 with flux-core, GCC, make, and Python 3.12 with its headers
      image: fluxrm/flux-core:noble-v0.88.0
      # The image's own user can't write the workspace. An init reaps what killed brokers leave.
      options: --user root --init
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Flux loads rgraph into its own Python, so .venv must come from that one, which lacks pip.
      - run: apt-get update && apt-get install --yes --no-install-recommends python3-venv
      - run: make test-flux PYTHON=/usr/bin/python3

  # pyproject.toml says which wheels, and how each is tested.
  wheels:
    name: Wheels on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: pypa/cibuildwheel@v4.2.0
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error
