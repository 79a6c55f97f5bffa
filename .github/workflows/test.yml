name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", checks: "" }
          - { os: ubuntu-latest, python: "3.10", checks: python }
          - { os: macos-latest, python: "3.13", checks: rust python embed }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Prepare for the C, API and end-to-end tests
        if: matrix.checks == ''
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap chromium postgresql socat valgrind
          # The end-to-end tests run the client in a network namespace of its own.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          # The snapshot of the Rust API is read from one toolchain's rustdoc. The other jobs use the latest.
          version=$(sed -n 's/^TOOLCHAIN = "\(.*\)"/\1/p' api/tests/rust_surface.py)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - run: scripts/test ${{ matrix.checks }}

  minimum-rust:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" check --locked --all-features \
            -p memcore -p memcore-host -p memcore-server -p memcore-cli -p memcore-ffi -p memcore-py
          cargo "+$version" check --locked --manifest-path memcore-embed/Cargo.toml

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - run: scripts/check-packages --profile dev
