# A thin front to CMake's presets. `make CUDA_ARCHS="86;90"` picks the GPUs to build for.
# `make WERROR=ON` makes warnings errors, in this build folder from then on.
# `make CXX=clang++` picks the compiler.

BUILD := build
JOBS ?= $(shell nproc)
PYTHON ?= python3
FUZZ_SECONDS ?= 60
NINJA := cmake --build $(BUILD) -j $(JOBS)
CONFIGURE = cmake --log-level=NOTICE $(if $(CUDA_ARCHS),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHS)") \
            $(if $(WERROR),-DUNET_WERROR=$(WERROR)) --preset
# CMake keeps a folder's first compiler, so another one needs a fresh start.
ifeq ($(origin CXX),command line)
FRESH = $(shell grep -sq '^CMAKE_CXX_COMPILER:.*=$(shell command -v $(CXX))$$' $(BUILD)/CMakeCache.txt || echo --fresh)
endif

.PHONY: all demo sim test test-full test-peers test-python fuzz bench lint format gpu-kit package clean
.PHONY: rehearse-gpu-kit test-arm test-clang test-sanitizers test-bare-roots wheel
.PHONY: configure configure-tests configure-python
.NOTPARALLEL:

all: configure
	$(NINJA) --target tools unet_c unet_cpp

configure:
	@cmake/packages.sh tools
	@$(CONFIGURE) default $(FRESH)

configure-tests:
	@cmake/packages.sh tools tests
	@$(CONFIGURE) test $(FRESH)

configure-python:
	@cmake/packages.sh tools tests python
	@python=$$(cmake/python.sh) && $(CONFIGURE) test $(FRESH) -DUNET_PYTHON=ON -DPython_EXECUTABLE=$$python

demo: all
	@examples/demo.sh $(BUILD)/bin $(BUILD)/demo

sim: configure-tests
	$(NINJA) --target sim

test: configure-tests
	$(NINJA)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

test-python: configure-python
	$(NINJA) --target unet_python unet_c network_traits
	cmake --install $(BUILD) --component python --prefix $(BUILD)/python >/dev/null
	PYTHONPATH=$(abspath $(BUILD))/python UNET_EXAMPLES=$(abspath $(BUILD))/tests/examples \
	  UNET_BUILD=$(abspath $(BUILD)) $$(cmake/python.sh) -B -m pytest -q -p no:cacheprovider tests/python

# With the same warnings in every build folder, ccache gives each the others' objects.
test-full: export WERROR := ON
test-full: test
	UNET_ALL_VARIANTS=1 $(MAKE) test-python
	$(MAKE) lint LINT_FLAGS=--all
	if [ -d $(BUILD)/sim ]; then UNET_FULL_SIZE=1 $(BUILD)/sim/tests/unet_sim_tests --gtest_filter='*OurKernelsReach*'; fi
	if [ -d $(BUILD)/sim ]; then $(PYTHON) tests/device_code.py --build $(BUILD); fi
	$(MAKE) test-sanitizers test-clang test-arm fuzz
	@if [ -d $(BUILD)/sim ]; then $(MAKE) rehearse-gpu-kit gpu-kit wheel && tests/packaging.sh wheel; fi
	tests/packaging.sh

test-sanitizers:
	@cmake/packages.sh tools tests
	$(CONFIGURE) sanitize
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	ctest --test-dir $(BUILD)-sanitize -j $(JOBS) --output-on-failure --no-tests=error
	$(CONFIGURE) threads
	cmake --build $(BUILD)-threads -j $(JOBS) --target unet_c_tests
	$(BUILD)-threads/tests/unet_c_tests

test-clang:
	@cmake/packages.sh tools tests clang
	$(CONFIGURE) minimal
	cmake --build $(BUILD)-minimal -j $(JOBS) --target tools unet_kernel_tests
	$(BUILD)-minimal/tests/unet_kernel_tests --gtest_brief=1
	examples/demo.sh $(BUILD)-minimal/bin $(BUILD)-minimal/demo

test-arm:
	@cmake/packages.sh tools arm
	@cmake/arm_root.sh $(BUILD)-arm/root
	$(CONFIGURE) arm
	cmake --build $(BUILD)-arm -j $(JOBS) --target unet_kernel_tests
	seq 0 $$(($(JOBS) - 1)) | GTEST_TOTAL_SHARDS=$(JOBS) xargs -P 0 -I {} env GTEST_SHARD_INDEX={} \
	  qemu-aarch64 -cpu cortex-a72 -L $(BUILD)-arm/root $(BUILD)-arm/tests/unet_kernel_tests --gtest_brief=1

test-bare-roots: wheel package
	tests/bare_roots.sh

test-peers: configure-tests
	$(NINJA)
	@cmake/packages.sh peers
	@tests/peers/run.sh $(BUILD)

fuzz:
	@cmake/packages.sh tools tests fuzz
	$(CONFIGURE) fuzz
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target fuzz
	@tests/fuzz/run.sh $(BUILD)-fuzz $(FUZZ_SECONDS) $(JOBS)

bench: configure-tests
	$(NINJA) --target tools unet_c bench_loader unet_bench
	$(BUILD)/bench/unet_bench
	$(BUILD)/bench/unet_bench --devices cpu,cpu
	tests/peers/python bench/peers.py
	tests/peers/python bench/cpu_training.py --feature-loss
	tests/peers/python bench/two_ranks.py
	tests/peers/python bench/loading.py
	tests/peers/python bench/shapes.py
	$(PYTHON) bench/saving.py

lint: configure-python
	@cmake/packages.sh lint
	$(PYTHON) cmake/lint.py --build $(BUILD) $(LINT_FLAGS)

format:
	@cmake/packages.sh lint
	$(PYTHON) cmake/lint.py --format

gpu-kit:
	@cmake/packages.sh tools tests
	cmake --log-level=NOTICE --preset all-gpus
	cmake --build $(BUILD)-all-gpus -j $(JOBS) --target tools unet_tests unet_bench
	@tests/gpu_kit/assemble.sh $(BUILD)-all-gpus $(BUILD)/gpu-kit

rehearse-gpu-kit: configure-tests
	$(NINJA) --target sim unet_sim_tests sim_unet_bench
	rm -rf $(BUILD)/rehearsal
	UNET_REHEARSE=$(BUILD)/sim tests/gpu_kit/run.sh $(BUILD)/rehearsal

package: all
	@cmake/packages.sh package
	cd $(BUILD) && cpack

wheel:
	@cmake/packages.sh tools
	@python=$$(cmake/python.sh wheel) && CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $$python cmake/manylinux.py \
	  --build $(BUILD)-manylinux --out $(BUILD)/wheel $(if $(WERROR),--define UNET_WERROR=$(WERROR))

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,all-gpus arm fuzz manylinux minimal sanitize threads wheel)
