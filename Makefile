export CGO_ENABLED := 0

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dowse/peers
FLEET_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dowse/fleet
IMAGE ?= localhost/dowse:latest
KERNELS ?= 5.10 6.1 6.12
ARM64 ?= yes
GUEST_SCRIPTS ?= all
# For example: make bench BENCHFLAGS='-rows startup', make test-kernels TESTFLAGS='-test.run /syscall'
BENCHFLAGS ?=
TESTFLAGS ?=

.PHONY: build dist image test test-dist test-fleet stress fuzz lint demo workloads bench bench-peers test-kernels test-cpus test-arm64 test-wine clean

build:
	go build -o dowse ./cmd/dowse

# Archives and packages, in build/dist. PLATFORMS=linux/amd64 picks one.
dist:
	scripts/dist build/dist

# As root. It tests the last commit, not the files as they are. CHECKS='deb rpm' picks some.
test-dist:
	scripts/test-dist $(CHECKS)

# An OCI archive, for skopeo, podman load or docker load. GOARCH picks the architecture.
image:
	GOOS=linux go build -ldflags=-s -o build/image/dowse ./cmd/dowse
	GOOS= GOARCH= go run ./deploy/image -name '$(IMAGE)' -o build/dowse-image.tar build/image/dowse

# One package at a time, since tests that profile a program need the processors.
test: build
	go test -p 1 -count=1 $(TESTFLAGS) ./...

# As root. It installs Kubernetes's API server, and builds a Prometheus that takes OTLP.
test-fleet:
	scripts/fleet-tools '$(FLEET_TOOLS)'
	DOWSE_FLEET_TOOLS='$(FLEET_TOOLS)' go test -count=1 -run TestFleet $(TESTFLAGS) ./e2e

# As root. make test runs the short form. GUEST= leaves out the cases that need QEMU.
stress: GUEST ?= 6.12
stress: build workloads
	go test -count=1 -timeout 0 ./stress -full $(TESTFLAGS)
	go test -c -o build/ ./stress
	$(if $(GUEST),scripts/guest -k $(GUEST) -t 1800 -- env DOWSE_TEST_STRICT=1 DOWSE_BINARY='$(CURDIR)/dowse' \
		DOWSE_WORKLOADS='$(CURDIR)/build/workloads' build/stress.test -test.run '^TestGuest')

# Ten minutes for each target, or FUZZTIME. FUZZ=d/syntax picks some.
fuzz:
	scripts/fuzz '$(FUZZ)'

lint:
	@unformatted=$$(git ls-files -z '*.go' | xargs -0 gofmt -l) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	golangci-lint run ./...
	git grep -lzE '^#! ?/(usr/)?bin/(env )?(ba)?sh\b' -- ':!*.txtar' ':!*.go' ':!*.md' | xargs -0 shellcheck

# Profiles gofmt as it checks a part of Go's standard library, with sudo only if nothing can be traced without.
demo: build
	go build -o build/gofmt cmd/gofmt
	rm -f stacks.out
	$$(./dowse doctor >/dev/null || echo $(SUDO)) ./dowse -o stacks.out -c "build/gofmt -l '$$(go env GOROOT)/src/net' '$$(go env GOROOT)/src/syscall'" \
		-n 'profile-997 /pid == $$target/ { @[ustack()] = count(); }'
	./dowse flame --title gofmt stacks.out -o flame.svg
	@echo "Open flame.svg in a browser."

workloads:
	$(MAKE) -s -C testdata/workloads OUT='$(CURDIR)/build/workloads'

bench: build workloads
	go build -o build/bench ./bench
	$(SUDO) env PATH="$(PEERS)/bin:$$PATH" FLAMEGRAPH_DIR="$(abspath $(FLAMEGRAPH_DIR))" DOWSE_PERFVIEW="$(abspath $(DOWSE_PERFVIEW))" build/bench $(BENCHFLAGS)

bench-peers:
	$(SUDO) scripts/bench-peers '$(PEERS)'

# The guests are emulated and slow, so all that they run is built here. With GUEST_SCRIPTS=only, they
# run just the scripts that no other machine does.
test-kernels: build workloads
	go test -c -o build/ ./e2e ./internal/target
	@failed=; for kernel in $(KERNELS); do \
		echo "== Linux $$kernel"; \
		scripts/guest -k $$kernel -t 7200 -- env DOWSE_GUEST=$(GUEST_SCRIPTS) DOWSE_TEST_STRICT=1 DOWSE_BINARY='$(CURDIR)/dowse' \
			DOWSE_WORKLOADS='$(CURDIR)/build/workloads' \
			sh -c 'build/target.test "$$@" && cd e2e && ../build/e2e.test "$$@"' sh $(TESTFLAGS) || failed="$$failed $$kernel"; \
	done; test -z "$$failed" || { echo "failed under:$$failed"; exit 1; }
	$(if $(ARM64),$(MAKE) test-arm64)

# A guest with enough CPUs for three buffers, and one of them offline.
test-cpus: build workloads
	go test -c -o build/ ./e2e
	cd e2e && for kernel in $(KERNELS); do \
		../scripts/guest -k $$kernel -c 40 -t 3600 -- env DOWSE_TEST_STRICT=1 DOWSE_BINARY='$(CURDIR)/dowse' DOWSE_WORKLOADS='$(CURDIR)/build/workloads' \
			sh -c 'echo 0 >/sys/devices/system/cpu/cpu5/online && ../build/e2e.test -test.run "TestScripts/^(rings|smoke|intervals)$$"' || exit; \
	done

test-arm64: export GOARCH := arm64
test-arm64: out := $(CURDIR)/build/arm64
test-arm64:
	$(MAKE) -s -C testdata/workloads OUT='$(out)' GCC='aarch64-linux-gnu-gcc -O2 -g -static -idirafter /usr/include/x86_64-linux-gnu' \
		$(addprefix $(out)/,syscall_loop go_calls usdt_server sleeper)
	go build -o '$(out)/dowse' ./cmd/dowse
	go test -c -o '$(out)/' ./e2e
	cd e2e && ../scripts/guest -k 6.12 -a arm64 -t 1800 -- env DOWSE_TEST_STRICT=1 DOWSE_BINARY='$(out)/dowse' DOWSE_WORKLOADS='$(out)' \
		'$(out)/e2e.test' -test.run 'TestScripts/^(smoke|guest_io)$$'

# The tests that are left out are about Linux's own system calls.
test-wine:
	GOOS=windows GOARCH=amd64 go test -p 1 -count=1 -exec '$(SUDO) $(CURDIR)/scripts/wine' \
		-skip 'TestLimitsAreNamed|TestLanguage/portable/mistakes.d/another_system' $(TESTFLAGS) \
		./internal/windows/... ./internal/target ./internal/trace ./internal/engine/portable

clean:
	rm -rf dowse build stacks.out flame.svg
