name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", target: test }
          - { os: ubuntu-latest, python: "3.14", target: test }
          - { os: ubuntu-latest, python: "3.11", target: test-lowest }
          - { os: ubuntu-latest, python: "3.13", target: test-torch }
          - { os: macos-latest, python: "3.13", target: test }
          - { os: macos-15-intel, python: "3.12", target: test }
          - { os: windows-latest, python: "3.13", target: test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make ${{ matrix.target }} PYTHON=python
      - name: Check that dvc.lock is that of this code. If not, run make figures and commit it
        if: runner.os == 'Linux' && matrix.target == 'test'
        run: |
          stages=$(.venv/bin/dvc repro --dry --allow-missing)
          if grep "^Running stage" <<< "$stages"; then exit 1; fi
