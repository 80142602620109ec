# Installs the libraries that are missing and calls CMake. Needs GCC 16 and CMake 4.4.
#   make [all]     build $(BUILD)/fnc and the tests
#   make demo      compile a model and train it on the bundled sample
#   make test      run the tests, and list those that were skipped
#   make install   put the program, the library and the models under $(PREFIX)
#   make dist      pack those as a .deb and a .tar.gz, in $(BUILD)
# For example: make test BUILD=build-sanitize OPTIONS=-DFNC_SANITIZE=ON
BUILD = build
OPTIONS =
PREFIX = /usr/local
JOBS = $(shell nproc)
PACKAGES = binutils libgomp1 libc6-dev pkg-config libyaml-dev libjansson-dev libxxhash-dev libhdf5-dev \
	libaec-dev zlib1g-dev libdeflate-dev libcsv-dev libcmocka-dev $(MORE_PACKAGES)
MAKEFLAGS += --no-print-directory

.PHONY: all demo test install dist configure packages clean

all: configure
	cmake --build $(BUILD) --parallel $(JOBS)

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target fnc
	$(BUILD)/fnc compile models/m3.yaml
	$(BUILD)/fnc run

test: all
	cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
	@awk '/^[0-9]+\/[0-9]+ Test: / { test = $$3 } \
	      /^\[  SKIPPED \] [^ ]+$$/ && !seen[test, $$4]++ { print "Skipped: " test ": " $$4 }' \
	    $(BUILD)/Testing/Temporary/LastTest.log

install: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target product
	cmake --install $(BUILD) --prefix $(PREFIX)

dist: MORE_PACKAGES += dpkg-dev file
dist: all
	cd $(BUILD) && cpack

configure: packages
	cmake -S . -B $(BUILD) $(OPTIONS)

# Without apt, CMake names whatever is missing.
packages:
	@command -v apt-get >/dev/null || exit 0; \
	missing=$$(for name in $(PACKAGES); do \
	    dpkg-query -W -f '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; \
	done); \
	[ -n "$$missing" ] || exit 0; \
	echo Installing $$missing; \
	apt="env DEBIAN_FRONTEND=noninteractive apt-get -q"; \
	[ "$$(id -u)" = 0 ] || apt="sudo $$apt"; \
	$$apt update; \
	$$apt install -y --no-install-recommends $$missing

clean:
	rm -rf $(BUILD)
