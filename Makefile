# Each goal first installs the system packages that it lacks, and says so.

CARGO ?= cargo
PREFIX ?= /usr/local

# Where .ci/install puts libomp when it may not install it.
OWN_LIBOMP := $(CURDIR)/target/runtimes/host
export LIBRARY_PATH := $(OWN_LIBOMP)$(if $(LIBRARY_PATH),:$(LIBRARY_PATH))
export LD_LIBRARY_PATH := $(OWN_LIBOMP)$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))
export CARGO_TARGET_DIR := $(CURDIR)/target
export RUSTDOCFLAGS := -D warnings

.PHONY: forkcc install demo test examples test-packages cranelifts lint api bench

# Builds target/release/forkcc, and its runtime for Vulkan.
forkcc:
	@.ci/install demo
	$(CARGO) build --locked --release -p forkcc -p forklift-vulkan

# Installs both under PREFIX. forkcc finds the runtime from its own place.
install: forkcc
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(addprefix target/release/,forkcc forkgcc forklift-devices)
	install -D -t "$(DESTDIR)$(PREFIX)/lib/forklift" target/release/libforklift_vulkan.so

# Compiles an OpenMP program, and runs it on one thread and on all. Then catches a race in another.
demo: forkcc
	target/release/forkcc -fopenmp -O2 frontend/examples/mandelbrot.c -o target/mandelbrot
	@target/mandelbrot
	@.ci/install archer
	-target/release/forkcc -fopenmp -g -fsanitize=thread frontend/examples/race.c -o target/race \
	  && { target/race; test $$? = 66; }

test:
	@.ci/install test
	$(CARGO) test --locked --workspace --no-fail-fast

# Runs the library's examples, which check their own results.
examples:
	@.ci/install demo
	for example in parallel_sum jit rayon tiny_language gpu_jit; do \
	  $(CARGO) run --locked --example $$example || exit; \
	done

# Packages and builds the crates, and installs forkcc from the packages and from git.
test-packages:
	@.ci/install test
	$(CARGO) test --locked --workspace --test integration -- --ignored packages::

# Tests the library on the newest release of Cranelift, and type-checks it on those between.
cranelifts:
	@.ci/install demo
	$(CARGO) test --locked --workspace --test integration -- --ignored cranelifts::

lint:
	@.ci/install lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets --all-features -- -D warnings
	$(CARGO) clippy --locked --workspace --exclude forklift-tests --lib --all-features -- \
	  -D unused-crate-dependencies
	$(CARGO) doc --locked --workspace --all-features --no-deps
	shellcheck .ci/*

# Rewrites each crate's public-api.txt, and the manifests under cranelifts/.
api:
	UPDATE_API=1 $(CARGO) test --locked --workspace --test integration -- public_api:: cranelifts::

# Measures forkcc beside clang and gcc. `make bench ARGS=--help` lists the choices.
bench:
	@.ci/install bench
	$(CARGO) build --locked --release --features forklift-tests/bench --bin forkcc --bin bench
	FORKCC=target/release/forkcc target/release/bench $(ARGS)
