# Builds the distributions, and installs and runs each wheel. It publishes nothing.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        package: [".", memcore-embed]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Its settings are in the package's pyproject.toml.
      - run: pipx run cibuildwheel==4.4.0 --output-dir dist ${{ matrix.package }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.package == '.' && 'memcore-py' || matrix.package }}-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - run: pipx run build --sdist --outdir dist memcore-embed
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
