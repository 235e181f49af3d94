name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # .ci/run installs Debian's packages, and Ubuntu has no chromium-headless-shell.
      image: node:20-bookworm
      # The sandbox's tests make namespaces, which Docker's defaults and Ubuntu's AppArmor refuse.
      # --init reaps the orphans of the servers that tests kill.
      options: --privileged --init --shm-size 1g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
