name: Test and build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test-and-build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux build runs only on systems at least as new as its builder.
        os: [ubuntu-24.04, windows-latest, macos-latest]
        # The oldest Python builds the app. The newest only runs the tests.
        python: ["3.11"]
        builds: [true]
        include:
          - { os: ubuntu-24.04, python: "3.14", builds: false }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install Qt's libraries and a screen
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          python -I mimn_gui/system_libraries.py |
            xargs sudo apt-get install -y xvfb xauth desktop-file-utils shared-mime-info
          echo "ON_SCREEN=xvfb-run -a" >> "$GITHUB_ENV"
      - name: Install
        run: python -m pip install --editable ".[test]"
      - name: Test
        run: python -m pytest -n auto
      - name: Build the standalone app
        if: ${{ !cancelled() && matrix.builds }}
        run: python standalone/build.py
      - name: Check the standalone app
        id: check
        if: ${{ !cancelled() && matrix.builds }}
        run: ${{ env.ON_SCREEN }} python -m standalone.check dist/mimn-explorer-*
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.check.outcome == 'success' }}
        with:
          name: mimn-explorer-${{ runner.os }}
          path: dist/mimn-explorer-*
