PYTHON ?= python3
VENV ?= $(CURDIR)/.venv
GOLANGCI ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# The tests that are marked build compile the whole program again. .ci/run sets this to nothing, and so runs them too.
MARKERS ?= not build
# The library is position-independent code. `make test` builds the CLI and the tests that way too, and so compiles each
# package once. .ci/run sets this to nothing, and so tests the CLI as it is released.
TEST_GOFLAGS ?= -buildmode=pie
TOOLS := URSUSBRIDGE_PYTHON=$(VENV)/bin/python PATH="$(VENV)/bin:$$PATH"

# The compiler is faster if it collects less often. The tests themselves keep the collector's usual pace.
GO := GOGC=400 go
GO_TEST := $(GO) test -vet=off -exec 'env -u GOGC'

FUZZTIME ?= 10m
FUZZ ?= internal/formats/ipcio:FuzzIPC parquetio/internal/format:FuzzThrift parquetio/internal/scan:FuzzPages \
  internal/engine/store:FuzzManifest internal/formats/csvio:FuzzRead internal/formats/jsonio:FuzzJSON \
  internal/lake/delta:FuzzLog

.PHONY: build cli lib demo test test-go test-python race fuzz lint portable bench install dist clean

build: cli lib

cli:
	$(GO) build -o build/ursusbridge ./cmd/ursusbridge

lib:
	$(GO) build -buildmode=c-shared -o build/libadbc_driver_ursus.so ./cmd/libadbc_driver_ursus

# The main job, on a million rows that SQL makes up.
demo: cli
	build/ursusbridge export --overwrite "SELECT ['ORD', 'DFW', 'ATL', 'LAX'][1 + i % 7 % 4] AS origin, \
	  i * 7919 % 120 - 20 AS delay FROM range(1000000) t(i)" build/flights.parquet
	build/ursusbridge export --overwrite "SELECT origin, count(*) n, sum(delay) s FROM 'build/flights.parquet' \
	  WHERE delay > 15 GROUP BY origin ORDER BY n DESC, origin" build/delays.parquet
	build/ursusbridge query "FROM 'build/delays.parquet'"

$(VENV)/.installed: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --disable-pip-version-check -r $<
	touch $@

test:
	$(MAKE) --jobs=2 lib $(VENV)/.installed
	GOFLAGS="$$(go env GOFLAGS) $(TEST_GOFLAGS)" $(MAKE) --jobs=3 test-go test-python

# Go's test cache cannot see the Python scripts and the peers that these tests run. `make lint` vets them.
# They wait for the CLI, whose compiled packages they reuse.
test-go: cli $(VENV)/.installed
	$(TOOLS) $(GO_TEST) -count=1 ./...

test-python: build $(VENV)/.installed
	$(TOOLS) $(VENV)/bin/pytest -q -m "$(MARKERS)"

# The invariants tag poisons fresh and freed buffers, and makes vectors and sealed records check themselves.
race: $(VENV)/.installed
	$(TOOLS) $(GO_TEST) -count=1 -race -tags invariants -short ./...

# Each parser in turn, in 2 GB of memory. An input that fails is saved in its package's testdata, where it is a test.
# Only our own packages are instrumented: `go test -fuzz` would spend most of its coverage map on arrow-go.
fuzz:
	@set -e; for target in $(FUZZ); do \
	  go test -c -o build/fuzz.test -gcflags='github.com/ursusbridge/ursusbridge/...=-d=libfuzzer' ./$${target%:*}; \
	  (cd $${target%:*} && ulimit -d 2000000 && $(CURDIR)/build/fuzz.test -test.run '^$$' -test.fuzz "^$${target#*:}$$" \
	    -test.fuzztime $(FUZZTIME) -test.fuzzminimizetime 20x -test.fuzzcachedir $(CURDIR)/build/fuzz); \
	done

# golangci-lint opens the files that cached results name. A shared cache, or -trimpath, gives it another checkout's paths.
lint: $(VENV)/.installed
	go mod tidy -diff
	go vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/build/lint-cache" GOFLAGS="$(filter-out -trimpath,$(GOFLAGS))" $(GOLANGCI) run ./...
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict --config-file python/pyproject.toml python/adbc_driver_ursus bench examples/python examples/frames

# The Go packages need no cgo and no assembly, and build for every platform that the docs name.
# Nothing runs these builds, so they are not optimised.
portable:
	go test -tags purego ./internal/base/simd ./seams ./parquetio/internal/dict
	for target in $(PLATFORMS); do \
	  CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build -gcflags='all=-N -l' ./... || exit 1; done

bench: build $(VENV)/.installed
	$(TOOLS) $(VENV)/bin/python -m bench $(ONLY)

install: build
	scripts/install.sh

dist: build $(VENV)/.installed
	PYTHON=$(VENV)/bin/python scripts/dist.sh

clean:
	rm -rf build dist
