# Programs that tests use. A test whose program is missing is skipped, or fails when CI=true.
TEST_TOOLS := redis-server envoy chromium firefox-esr helm prometheus promtool \
	redis-server-6 redis-server-8 valkey-server nutcracker kube-apiserver etcd docker-compose

PACKAGES ?= ./...
WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"

.PHONY: build test lint demo soak

build:
	go build -o bin/weir ./cmd/weir

# Ends with a list of the skipped tests and the reason for each.
test:
	@scripts/tools.sh gotestsum
	@scripts/tools.sh $(TEST_TOOLS) || echo "Tests that need them will be skipped."
	$(WITH_TOOLS) gotestsum --format pkgname --format-hide-empty-pkg -- -race -vet=off -count=1 $(PACKAGES)

# With -race, the linters and the tests share one build of the dependencies.
lint:
	@scripts/tools.sh golangci-lint
	$(WITH_TOOLS) GOFLAGS=-race golangci-lint run $(PACKAGES)
	go vet -race -tags soak,manual $(PACKAGES)

demo: build
	@scripts/tools.sh envoy
	$(WITH_TOOLS) go run ./examples/demo $(DEMO_FLAGS)

soak:
	@scripts/tools.sh redis-server envoy
	go test -tags soak -count=1 -timeout 2h -v ./test/soak/...

-include mk/*.mk
