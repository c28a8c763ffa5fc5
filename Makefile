# A thin front for CMake. Plain `make` only builds; targets that need more packages install the
# missing ones first (scripts/packages.txt).

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory

# $(call configure,FOLDER,OPTIONS). A folder keeps the generator that it began with.
generator = $(if $(wildcard $1/CMakeCache.txt),,$(if $(shell command -v ninja),-G Ninja))
configure = cmake -S . -B $1 $(call generator,$1) --log-level=WARNING $2 $(CMAKE_FLAGS)
compile = cmake --build $1 --parallel $(JOBS)
strict = -DFINEGRIND_TESTS=ON -DFINEGRIND_WERROR=ON
ctest = ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir

.NOTPARALLEL:
.PHONY: all board demo test test-programs test-sanitized test-real bench fuzz lint format install \
	package portable clean help

all: ## Build build/bin/finegrind and the links in build/compat/
	@command -v cmake >/dev/null || \
		{ echo "CMake is missing. Run: scripts/install-packages build" >&2; exit 1; }
	@$(call configure,$(BUILD))
	@$(call compile,$(BUILD))

demo: ## Profile an example and show the result
	@scripts/install-packages build demo
	@$(MAKE) all
	@examples/demo/run $(BUILD)

test: test-programs test-sanitized lint ## Run the tests, the sanitizers and the lint checks

test-programs: ## Only the tests that drive the built program; ONLY=REGEX picks some
	@scripts/install-packages build test
	@$(call configure,$(BUILD),$(strict))
	@$(call compile,$(BUILD))
	@$(ctest) $(BUILD) --label-exclude unit $(if $(ONLY),-R '$(ONLY)')

test-sanitized: ## Only the unit tests, under ASan and UBSan
	@scripts/install-packages build test
	@$(call configure,$(BUILD)/sanitized,$(strict) -DFINEGRIND_SANITIZE=ON)
	@$(call compile,$(BUILD)/sanitized) --target unit_tests
	@$(ctest) $(BUILD)/sanitized --label-regex unit

test-real: ## Record real programs and other projects' test suites (slow); ONLY="java go" picks some
	@scripts/install-packages build test test-real
	@$(MAKE) all
	@FINEGRIND_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests:tests/engine \
		python3 -m unittest -v $(addprefix -k ,$(ONLY)) tests/real/*.py

bench: ## Measure speed and memory beside the peers; ONLY="record" picks suites
	@scripts/install-packages build bench
	@$(MAKE) all
	@python3 -m bench --build=$(BUILD) $(BENCH_FLAGS) $(ONLY)

fuzz: ## Fuzz the readers with libFuzzer
	@scripts/install-packages build fuzz
	@scripts/fuzz $(BUILD)/fuzz

lint: ## Check format, lint rules and types
	@scripts/install-packages build test lint
	@$(call configure,$(BUILD),$(strict))
	@scripts/lint $(BUILD)

format: ## Format the C sources in place
	@scripts/c-sources | xargs clang-format-19 -i

board: ## Cross-build static programs for an ARM board; ARCH=aarch64 or ARCH=armhf
	@scripts/build-board "$(ARCH)" $(BUILD) $(JOBS) $(CMAKE_FLAGS)

portable: ## Make one archive that needs only glibc 2.28; also ARCH=aarch64
	@scripts/build-portable "$(ARCH)" $(BUILD) $(JOBS) $(CMAKE_FLAGS)

install: all ## Install under PREFIX (default /usr/local); honours DESTDIR
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

package: ## Make a .deb in build/
	@scripts/install-packages build package
	@$(MAKE) all
	@cd $(BUILD) && cpack

clean: ## Remove the build folder
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16
