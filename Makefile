# A thin front to CMake's presets. `make CUDA_ARCHS="86;90"` picks the GPUs to build for.

BUILD := build
JOBS ?= $(shell nproc)
PYTHON ?= python3
FUZZ_SECONDS ?= 60
NINJA := cmake --build $(BUILD) -j $(JOBS)
CONFIGURE = cmake --log-level=NOTICE $(if $(CUDA_ARCHS),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHS)") --preset

.PHONY: all demo sim test test-full test-peers fuzz bench lint format gpu-kit clean configure configure-tests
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
	if [ -d $(BUILD)/sim ]; then $(BUILD)/sim/tests/unet_sim_tests --gtest_filter='HugeTensor.*'; fi
	$(CONFIGURE) sanitize
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	ctest --test-dir $(BUILD)-sanitize -j $(JOBS) --output-on-failure --no-tests=error
	$(CONFIGURE) minimal
	cmake --build $(BUILD)-minimal -j $(JOBS) --target tools
	examples/demo.sh $(BUILD)-minimal/bin $(BUILD)-minimal/demo
	$(MAKE) fuzz
	@if [ -d $(BUILD)/sim ]; then $(MAKE) gpu-kit; fi

test-peers: configure-tests
	$(NINJA)
	@cmake/packages.sh peers
	@tests/peers/run.sh $(BUILD)

fuzz:
	@cmake/packages.sh tools tests fuzz
	$(CONFIGURE) fuzz
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target fuzz
	@tests/fuzz/run.sh $(BUILD)-fuzz $(FUZZ_SECONDS)

bench: configure-tests
	$(NINJA) --target tools bench_loader
	tests/peers/python bench/cpu_training.py
	tests/peers/python bench/cpu_training.py --feature-loss
	tests/peers/python bench/two_ranks.py
	tests/peers/python bench/loading.py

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
	rm -rf $(BUILD) $(addprefix $(BUILD)-,all-gpus fuzz minimal sanitize)
