# A short front for CMake. BUILD and CMAKE_FLAGS choose another build, as .ci/run does.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
INSTALLED ?= $(BUILD)/installed.txt
# Running the manual's commands takes two minutes, so it is left to CI.
CTEST_FLAGS ?= --exclude-regex ^docs

.PHONY: all configure demo install uninstall package test coverage fuzz bench bench-sampling studies validate docs clean

all: configure
	@cmake --build $(BUILD)

configure:
	@scripts/install-packages scripts/packages.txt
	@test -f $(BUILD)/build.ninja || scripts/install-packages --optional scripts/opencl-packages.txt
	@test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || { cuda=$$(scripts/find-cuda) && \
		cmake -S . -B $(BUILD) -G Ninja -DSIMTLAB_CUDA="$$cuda" $(CMAKE_FLAGS); }

demo: all
	$(BUILD)/bin/simtlab run examples/transpose.cu

# CMake heeds DESTDIR. Not every shell expands the ~ in PREFIX=~/DIR.
# Packaging and the tests write over CMake's own list of files, and would fail if it were root's.
install: all
	@umask 022 && cmake --install $(BUILD) --strip --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"
	@awk '{ print ENVIRON["DESTDIR"] $$0 }' $(BUILD)/install_manifest.txt >"$(INSTALLED)"
	@rm -f $(BUILD)/install_manifest.txt

uninstall:
	@test -f "$(INSTALLED)" || { echo "Nothing was installed from $(BUILD)" >&2; exit 1; }
	@xargs -d '\n' rm -f <"$(INSTALLED)"
	@rm -f "$(INSTALLED)"

package: all
	@scripts/install-packages dpkg-dev file
	@cmake $(BUILD) >/dev/null
	@umask 022 && cmake --build $(BUILD) --target package

# CMake looks again, for what was just installed.
test: configure
	@scripts/install-packages tests/packages.txt
	@cmake $(BUILD) >/dev/null
	@cmake --build $(BUILD) --target tests
	@ctest --test-dir $(BUILD) --output-on-failure --timeout 900 --parallel $$(nproc) $(CTEST_FLAGS)

coverage:
	@scripts/install-packages lcov
	@test ! -d $(BUILD)/coverage || find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) test BUILD=$(BUILD)/coverage CMAKE_FLAGS=-DSIMTLAB_COVERAGE=ON
	@lcov --quiet --capture --directory $(BUILD)/coverage --include '$(CURDIR)/src/*' -o $(BUILD)/coverage/lines.info
	@lcov --list $(BUILD)/coverage/lines.info

# ARGS are tests/fuzz/run.py's, such as "ptx gcn --seconds 60".
fuzz:
	@scripts/install-packages clang-14 libclang-rt-14-dev llvm-14
	@$(MAKE) configure BUILD=$(BUILD)/fuzz CMAKE_FLAGS="-DSIMTLAB_FUZZ=ON -DCMAKE_C_COMPILER=clang-14"
	@cmake --build $(BUILD)/fuzz --target fuzzer
	@python3 -B tests/fuzz/run.py $(BUILD)/fuzz --nvcc "$$(scripts/find-cuda)/bin/nvcc" $(ARGS)

# ARGS are bench/speed.py's.
bench: all
	@python3 -B bench/speed.py $(BUILD)/bin/simtlab $(BUILD)/bench $(ARGS)

# ARGS are bench/sampling.py's.
bench-sampling: all
	@python3 -B bench/sampling.py $(BUILD)/bin/simtlab $(BUILD)/bench $(ARGS)

studies: all
	@python3 -B studies/run.py --simtlab $(BUILD)/bin/simtlab --jobs $$(nproc) --all --index

# ARGS are validate/run.py's. The system's Python is the one that has its packages.
validate: all
	@scripts/install-packages python3-matplotlib
	@PATH=/usr/bin:$$PATH python3 -B validate/run.py --simtlab $(BUILD)/bin/simtlab --out $(BUILD)/validate $(ARGS)

docs: all
	scripts/write-reference $(BUILD)/bin/simtlab > docs/reference.md
	scripts/write-support $(BUILD) > docs/support.md

clean:
	rm -rf $(BUILD)
