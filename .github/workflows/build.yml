name: build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: 1.27.x
      - name: Install bubblewrap, and allow the user namespaces that it needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: go vet -tags live,pictures,manual ./...
      - run: make test TESTFLAGS=-count=1

  # SQLite needs cgo, so each archive is built on its own system. An older Ubuntu makes a binary that needs an older glibc.
  dist:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: 1.27.x
      - run: make dist
      - name: Check that the tag is the version in host/host.go
        if: github.ref_type == 'tag'
        run: test -f "dist/mono-agent-${GITHUB_REF_NAME#v}-$(go env GOOS)-$(go env GOARCH).tar.gz"
      - name: Install from the archive, and ask the demo
        run: |
          cd dist
          shasum -a 256 -c ./*.sha256
          mkdir "$RUNNER_TEMP/prefix" "$RUNNER_TEMP/agent"
          tar -xzf ./*.tar.gz -C "$RUNNER_TEMP/prefix" --strip-components=1
          export PATH="$RUNNER_TEMP/prefix/bin:$PATH"
          cd "$RUNNER_TEMP/agent"
          mono-agent init --model demo:tour
          mono-agent ask Hello </dev/null
          mono-agent backup
      - uses: actions/upload-artifact@v4
        with:
          name: mono-agent-${{ runner.os }}-${{ runner.arch }}
          path: dist/
          if-no-files-found: error
