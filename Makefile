BIN   := $(CURDIR)/bin/mono-agent
# The folder that `make run` uses. Git ignores it.
AGENT ?= .agent
PREFIX ?= $(HOME)/.local
DIST   ?= dist

export CGO_ENABLED := 1
# Property tests draw the same cases each time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
export PREFIX DESTDIR

.PHONY: build run install uninstall dist test test-live bench crash fuzz benchmarks reference pictures lint

build:
	go build -o "$(BIN)" ./cmd/mono-agent

# On a terminal: the wizard the first time, and the chat after that. Without one: a single question.
run: build
	@mkdir -p "$(AGENT)" && cd "$(AGENT)" && \
	if [ -t 0 ] && [ -t 1 ]; then \
		if [ -f mono-agent.config.json ]; then "$(BIN)" tui; else "$(BIN)" init; fi; \
	else \
		{ [ -f mono-agent.config.json ] || "$(BIN)" init --yes; } && echo && "$(BIN)" ask "Hello! What can you do?" </dev/null; \
	fi

install:
	@bash .ci/install

uninstall:
	@bash .ci/install remove

dist:
	@bash .ci/dist "$(DIST)"

# gotestsum lists each skipped test with its reason, which go test leaves out.
test:
	go tool gotestsum --format pkgname --format-hide-empty-pkg -- -timeout 30m $(TESTFLAGS) ./...

test-live:
	bash .ci/live
	bash .ci/live-memory

bench:
	go run ./host/internal/cmd/bench

crash:
	go run ./host/internal/cmd/crashtest

fuzz:
	bash .ci/fuzz

benchmarks:
	go test -p 1 -run '^$$' -bench . ./...

# Rewrites docs/config-reference.md and docs/config.schema.json from the tags in host/config.
reference:
	go test -count=1 -run '^TestPublished' ./host/config -update

# Redraws docs/pictures from the real screens. Needs rsvg-convert and the font DejaVu Sans Mono.
pictures:
	go test -tags pictures -count=1 -run '^TestPictures$$' ./host/internal/e2e

lint:
	golangci-lint run ./...
	go vet -tags live,manual ./...
