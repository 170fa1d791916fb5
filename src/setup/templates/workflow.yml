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
    env:
      SHIM_GIT_URL: ${{ vars.SHIM_GIT_URL }}
      SHIM_GIT_REV: ${{ vars.SHIM_GIT_REV || 'v@VERSION@' }}
    steps:
      - name: Check where shim comes from
        if: env.SHIM_GIT_URL == ''
        run: |
          echo "::error::Set the repository variable SHIM_GIT_URL to the git URL of shim's source."
          exit 1
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/shim
          key: shim-${{ env.SHIM_GIT_URL }}-${{ env.SHIM_GIT_REV }}-${{ runner.os }}-${{ runner.arch }}
      - name: Install shim
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --git "$SHIM_GIT_URL" --rev "$SHIM_GIT_REV" --locked shim-cli
      - name: Scan for credentials
        run: shim scan .
