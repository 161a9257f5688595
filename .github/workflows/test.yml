name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # The first Node is the oldest line that the script runs on. The second is the one inside the release executables.
  suite:
    strategy:
      fail-fast: false
      matrix:
        node: [node-version, release-node-version]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version-file: .github/${{ matrix.node }}
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test EVERY_PAIR=1 NO_SHORTCUTS=1

  # The suite needs Linux's tools, so the other platforms run the main job from their own archive.
  archives:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version-file: .github/release-node-version
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_version: 1.11.5
          tofu_wrapper: false
      - run: npm ci --ignore-scripts --no-audit --no-fund
      - run: npx tsx scripts/build.ts
      - run: npx tsx scripts/release.ts archives
      - run: npx tsx scripts/release/smoke.ts
      - uses: actions/upload-artifact@v4
        with:
          name: archives-${{ matrix.runner }}
          path: release/*.zip
          if-no-files-found: error
          compression-level: 0
          retention-days: 3
