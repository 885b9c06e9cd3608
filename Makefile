# A thin front to CMake's presets. `make CUDA_ARCHS="86;90"` picks the GPUs to build for.

BUILD := build
JOBS ?= $(shell nproc)
PYTHON ?= python3
NINJA := cmake --build $(BUILD) -j $(JOBS)
CONFIGURE = cmake --log-level=NOTICE $(if $(CUDA_ARCHS),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHS)") --preset

.PHONY: all demo sim test test-full test-peers lint format gpu-kit clean configure configure-tests
.NOTPARALLEL:

all: configure
	$(NINJA) --target tools

configure:
	@cmake/packages.sh tools
	@$(CONFIGURE) default

configure-tests:
	@cmake/packages.sh tools tests
	@$(CONFIGURE) test

demo: all
	@examples/demo.sh $(BUILD)/bin $(BUILD)/demo

sim: configure-tests
	$(NINJA) --target sim

test: configure-tests
	$(NINJA)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

test-full: test
	$(MAKE) lint LINT_FLAGS=--all
	$(CONFIGURE) sanitize
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	ctest --test-dir $(BUILD)-sanitize -j $(JOBS) --output-on-failure --no-tests=error
	@if [ -d $(BUILD)/sim ]; then $(MAKE) gpu-kit; fi

test-peers: configure-tests
	$(NINJA)
	@cmake/packages.sh peers
	@tests/peers/run.sh $(BUILD)

lint: configure-tests
	@cmake/packages.sh lint
	$(PYTHON) cmake/lint.py --build $(BUILD) $(LINT_FLAGS)

format:
	@cmake/packages.sh lint
	$(PYTHON) cmake/lint.py --format

gpu-kit:
	@cmake/packages.sh tools tests
	cmake --log-level=NOTICE --preset all-gpus
	cmake --build $(BUILD)-all-gpus -j $(JOBS) --target tools unet_tests
	@tests/gpu_kit/assemble.sh $(BUILD)-all-gpus $(BUILD)/gpu-kit

clean:
	rm -rf $(BUILD) $(BUILD)-all-gpus $(BUILD)-sanitize
