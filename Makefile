# Set-up and shortcuts. The build itself is CMake's.
PYTHON ?= python3
BIN := .venv/bin
JOBS ?= $(shell nproc)
FUNCTIONS ?= Exp Log Tanh Sigmoid Erf Gelu Sin Cos
HASHES := PYTHONPATH=tests:bench:verif/suite $(BIN)/python -m hashes
# Clang's tools would take the system's libstdc++, which may be older than that of the GCC in use.
export GOLDREF_LIBSTDCXX = --gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))
CPP_FILES = $(shell git ls-files -co --exclude-standard '*.cc' '*.c' '*.h' '*.hpp')

.PHONY: build demo test lint format bench sweep sanitize packages exports docs clean system-packages
.PHONY: sweep-float32 hashes hashes-clang hashes-debug hashes-aarch64 suite suite-debug

build: build/build.ninja
	cmake --build build --parallel $(JOBS)

demo: build
	build/goldref validate examples/digits/model.onnx
	build/goldref run examples/digits/model.onnx -i examples/digits/test_data_set_0 -o build/demo
	$(BIN)/python examples/digits/show.py build/demo
	$(BIN)/python examples/digits/convert.py build/demo/int8.onnx
	build/goldref diff examples/digits/model.onnx build/demo/int8.onnx -i examples/digits/test_data_set_0 \
	  --html build/demo/report.html; [ $$? = 1 ]
	@echo; echo "That is the fault that convert.py planted. Open build/demo/report.html to see it."

test: build .venv/test build/onnx-1.23
	ctest --test-dir build --output-on-failure
	$(BIN)/pytest -q -n $(JOBS)

# The last release of ONNX that has the PyTorch tests.
build/onnx-1.23: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@ onnx==1.23.2

lint: build .venv/test .venv/lint
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	printf '%s\n' $(filter %.cc %.c,$(CPP_FILES)) | xargs -P $(JOBS) -n 1 $(BIN)/clang-tidy -p build --quiet --extra-arg=$(GOLDREF_LIBSTDCXX)

format: .venv/lint
	$(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff format

bench: build .venv/test
	$(BIN)/python bench/run.py
	$(BIN)/python bench/report_page.py

sweep: build .venv/test
	$(BIN)/pytest -q -n $(JOBS) -m sweep
	$(BIN)/pytest -q -n $(JOBS) --seeds 50 tests/test_rounding.py tests/test_exact.py

# What an older build has swept says nothing of this one.
sweep-float32: build
	[ build/sweep/started -nt build/tests/sweep_inputs ] || { rm -rf build/sweep; mkdir build/sweep; touch build/sweep/started; }
	printf '%s\n' $(FUNCTIONS) | xargs -P $(JOBS) -n 1 build/tests/sweep_inputs build/sweep

hashes: build .venv/test
	$(HASHES) --rewrite $(CURDIR)/build/goldref

hashes-clang: TOOLS := clang-22
hashes-aarch64: TOOLS := qemu-user
hashes-aarch64: EMULATOR := qemu-aarch64 -L $(CURDIR)/build-aarch64/root
hashes-aarch64: build-aarch64/root build-aarch64/gcc
hashes-clang hashes-debug hashes-aarch64: hashes-%: build .venv/test
	thirdparty/install-packages.sh $(TOOLS)
	cmake --preset $* $(CMAKE_ARGS)
	cmake --build build-$* --parallel $(JOBS) --target goldref_command
	$(HASHES) $(EMULATOR) $(CURDIR)/build-$*/goldref

build-aarch64/root: thirdparty/unpack-arm64.sh
	$< $@

# Debian's cross-compiler is too old for C++23's library.
build-aarch64/gcc:
	micromamba create -q -y -p $@ -c conda-forge 'gxx_impl_linux-aarch64>=15'

suite: build .venv/test
	build/goldref gen -o build/suite
	build/goldref test build/suite
	for peer in onnxruntime onnx.reference; do \
	  build/goldref test build/suite --backend $$peer --html build/$$peer.html | tail -n 5; done

suite-debug: build
	cmake --preset debug $(CMAKE_ARGS)
	cmake --build build-debug --parallel $(JOBS) --target goldref_command
	build-debug/goldref gen -o build-debug/suite
	build-debug/goldref test build-debug/suite

sanitize: build .venv/test
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) tests/sanitize.sh

packages: build .venv/test
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/pytest -v -m packaging

exports: build .venv/test build/exports/whisper-tiny.npz
	$(BIN)/pytest -v -m exports tests/test_models.py

build/exports/whisper-tiny.npz: tests/export_from_pytorch.py | .venv/test
	$(PYTHON) -m venv build/pytorch
	$(BIN)/pip --python build/pytorch install --quiet --no-compile --group export
	build/pytorch/bin/python $< $(@D)

docs: build .venv/test
	$(BIN)/python tests/generated_docs.py

clean:
	rm -rf build build-*

system-packages:
	@thirdparty/install-packages.sh

$(BIN)/pip: | system-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	echo '$(CURDIR)/build/python' > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/goldref-build.pth"

.venv/build .venv/test .venv/lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --group $(@F)
	touch $@

build/build.ninja: | .venv/build
	cmake --preset develop $(CMAKE_ARGS)
