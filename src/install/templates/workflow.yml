name: shim

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: shim-${{ github.ref }}
  cancel-in-progress: true

jobs:
  scan:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/shim
          key: shim-@VERSION@-${{ runner.os }}-${{ runner.arch }}
      - name: Install shim
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install shim-cli --version @VERSION@ --locked
      - name: Scan for credentials
        run: shim scan .
