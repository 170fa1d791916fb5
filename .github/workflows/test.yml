name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
          - os: macos-latest
          # The other areas drive sh, signals and symbolic links.
          - os: windows-latest
            area: "audit::"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      # Tests compare files byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: cargo test --locked --lib
      - run: cargo test --locked --test shim ${{ matrix.area }}
      - run: cargo run --locked -- demo

  everything:
    name: lints, real clients and packaging
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup default 1.95.0 && rustup component add clippy rustfmt
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          echo "$RUNNER_TEMP/mamba/bin" >>"$GITHUB_PATH"
      - run: .ci/run
