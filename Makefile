# A thin front to CMake's presets. `make CUDA_ARCHS="86;90"` picks the GPUs to build for.
# `make WERROR=ON` makes warnings errors, in this build folder from then on.

BUILD := build
JOBS ?= $(shell nproc)
PYTHON ?= python3
FUZZ_SECONDS ?= 60
NINJA := cmake --build $(BUILD) -j $(JOBS)
CONFIGURE = cmake --log-level=NOTICE $(if $(CUDA_ARCHS),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHS)") \
            $(if $(WERROR),-DUNET_WERROR=$(WERROR)) --preset

.PHONY: all demo sim test test-full test-peers test-python fuzz bench lint format gpu-kit package clean
.PHONY: rehearse-gpu-kit
.PHONY: configure configure-tests configure-python
.NOTPARALLEL:

all: configure
	$(NINJA) --target tools unet_c unet_cpp

configure:
	@cmake/packages.sh tools
	@$(CONFIGURE) default

configure-tests:
	@cmake/packages.sh tools tests
	@$(CONFIGURE) test

configure-python:
	@cmake/packages.sh tools tests python
	@python=$$(cmake/python.sh) && $(CONFIGURE) test -DUNET_PYTHON=ON -DPython_EXECUTABLE=$$python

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

test-full: test
	UNET_ALL_VARIANTS=1 $(MAKE) test-python
	$(MAKE) lint LINT_FLAGS=--all
	if [ -d $(BUILD)/sim ]; then UNET_FULL_SIZE=1 $(BUILD)/sim/tests/unet_sim_tests --gtest_filter='*OurKernelsReach*'; fi
	if [ -d $(BUILD)/sim ]; then $(PYTHON) tests/device_code.py --build $(BUILD); fi
	$(CONFIGURE) sanitize
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	ctest --test-dir $(BUILD)-sanitize -j $(JOBS) --output-on-failure --no-tests=error
	$(CONFIGURE) threads
	cmake --build $(BUILD)-threads -j $(JOBS) --target unet_c_tests
	$(BUILD)-threads/tests/unet_c_tests
	$(CONFIGURE) minimal
	cmake --build $(BUILD)-minimal -j $(JOBS) --target tools
	examples/demo.sh $(BUILD)-minimal/bin $(BUILD)-minimal/demo
	$(MAKE) fuzz
	tests/packaging.sh
	@if [ -d $(BUILD)/sim ]; then $(MAKE) rehearse-gpu-kit gpu-kit; fi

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

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,all-gpus fuzz minimal sanitize threads wheel)
