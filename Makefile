# Short names for the common jobs. CMake does the building, and scripts/ the rest.
#
#     make bench BENCH="sales --codec zstd"     options go to bench/peers.py, or to bench/sweep.py

WERROR ?= OFF
JOBS ?= $(shell nproc)
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)

CONFIGURE = cmake -S . --log-level=WARNING -DPCOW_WERROR=$(WERROR)
RELEASE = $(CONFIGURE) -B build -DCMAKE_BUILD_TYPE=Release
SANITIZED = $(CONFIGURE) -B build/asan -DCMAKE_BUILD_TYPE=Debug -DPCOW_SANITIZE=ON
THREADED = $(CONFIGURE) -B build/tsan -DCMAKE_BUILD_TYPE=Debug -DPCOW_SANITIZE_THREADS=ON
PYTEST = scripts/with-python pytest -n 2 --dist loadgroup tests/python

.PHONY: all extension packages demo deb test test-engines fuzz lint clean
.PHONY: bench bench-compact bench-forget bench-iceberg bench-merge bench-retention bench-spark sweep
.NOTPARALLEL:

all:
	$(RELEASE)
	cmake --build build -j $(JOBS)

extension: packages
	$(RELEASE) -DPCOW_BUILD_PYTHON=ON
	cmake --build build -j $(JOBS)

packages:
	scripts/install-packages build

demo: packages all
	scripts/demo build

deb: packages all
	scripts/install-packages deb
	cd build && cpack

test:
	scripts/install-packages build test deb
	$(RELEASE) -DPCOW_BUILD_TESTS=ON -DPCOW_BUILD_PYTHON=ON
	cmake --build build -j $(JOBS)
	$(SANITIZED) -DPCOW_BUILD_TESTS=ON -DPCOW_BUILD_PYTHON=ON
	cmake --build build/asan -j $(JOBS)
	cd build && ctest -j $(JOBS) --output-on-failure --no-tests=error --exclude-regex faults
	cd build/asan && ctest -j $(JOBS) --output-on-failure --no-tests=error
	PCOW_BUILD=$(CURDIR)/build $(PYTEST)
	PCOW_BUILD=$(CURDIR)/build/asan $(PYTEST) -m sanitized
	PCOW_TARGETS=directory,delta scripts/with-python scripts/with-asan pytest -n 2 --capture=sys \
	    tests/python/package tests/python/behaviour \
	    --ignore tests/python/package/test_package_install.py \
	    --ignore tests/python/behaviour/test_the_command.py
	$(THREADED) -DPCOW_BUILD_TESTS=ON
	cmake --build build/tsan -j $(JOBS) --target pcow test_pool
	build/tsan/tests/c/test_pool
	PCOW_BUILD=$(CURDIR)/build/tsan $(PYTEST)/test_threads.py

test-engines: extension
	scripts/with-python --trino pytest tests/python/tables/engines.py
	scripts/with-python pytest -n 2 tests/python/tables/engines_*.py
	PCOW_TARGETS=spark_directory,spark_delta,spark_iceberg \
	    scripts/with-python pytest tests/python/behaviour

fuzz:
	scripts/fuzz

lint:
	scripts/install-packages build test lint
	$(SANITIZED) -DPCOW_BUILD_TESTS=ON -DPCOW_BUILD_PYTHON=ON
	scripts/with-python scripts/lint build/asan

# With no options, it times the tables too.
bench: packages all $(if $(BENCH),,bench-merge bench-compact)
	scripts/with-python python bench/peers.py $(BENCH)

bench-compact bench-merge bench-spark: bench-%: extension
	PYTHONPATH=$(CURDIR)/build/python scripts/with-python python bench/$*.py $(BENCH)

bench-iceberg: extension
	scripts/with-python python bench/iceberg.py $(BENCH)

bench-forget bench-retention: bench-%: packages all
	scripts/with-python python bench/$*.py $(BENCH)

sweep: extension
	scripts/with-python python bench/sweep.py --json build/sweep.json $(BENCH)
	scripts/with-python python bench/plot.py build/sweep.json build/sweep.svg

clean:
	rm -rf build
