# The commands are described in docs/development.md.

.DEFAULT_GOAL := default
VERSION := 0.1.0

include tools/build.mk
include tools/lint.mk
include tools/oracle.mk
include tools/kafka.mk

JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
# Inner makes use every core, unless the caller chose a number with -j.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

EXAMPLE := people-to-csv

# The fault tests are the longest, so they start first.
TESTS := $(wildcard tests/faults/*_spec.lua tests/oracle/*_spec.lua tests/spec/*_spec.lua tests/unit/*_test.c)
SPECS := $(filter %.lua,$(TESTS))
UNITS := $(patsubst tests/%.c,%,$(filter %.c,$(TESTS)))
ORACLE := $(if $(filter tests/oracle/%,$(SPECS)),oracle)
KAFKA := $(if $(findstring kafka,$(filter-out tests/oracle/%,$(SPECS))),kafka)
POSTGRES := $(if $(findstring sql,$(SPECS))$(findstring examples,$(SPECS)),postgres)
# Specs start the services that they share on first use.
# TSan holds a signal back until the thread calls into its runtime, which a loop in LuaJIT never does.
NOT_UNDER_TSAN := tests/spec/runaway_spec.lua tests/faults/bad_neighbours_spec.lua
RUN_TESTS = trap 'tests/services.sh stop kafka; tests/services.sh stop postgres' EXIT; \
	SERVICE_OWNER=$$$$ luajit tools/run_tests.lua $(JOBS) build/test-logs

.PHONY: default setup demo demo-kafka test test-sanitized lint format bench

default:
	@tools/packages.sh check build
	@$(MAKE) $(PARALLEL) -s all

setup:
	@tools/packages.sh install build

demo: setup
	@$(MAKE) $(PARALLEL) -s all
	@tools/demo.sh $(BUILD)/neap examples/$(EXAMPLE)

demo-kafka:
	@$(MAKE) demo EXAMPLE=kafka

test:
	@tools/packages.sh install build test $(if $(ORACLE)$(KAFKA),java) $(POSTGRES)
	@$(MAKE) $(PARALLEL) -s all $(ORACLE) $(KAFKA) $(UNITS:%=build/%)
ifneq ($(UNITS),)
	@$(MAKE) $(PARALLEL) -s SANITIZE=address,undefined $(UNITS:%=build/address/%)
	@$(MAKE) $(PARALLEL) -s SANITIZE=thread $(UNITS:%=build/thread/%)
endif
	@$(RUN_TESTS) $(SPECS) $(foreach build,build/thread build/address build,$(UNITS:%=$(build)/%))

test-sanitized:
	@tools/packages.sh install build test $(if $(ORACLE)$(KAFKA),java) $(POSTGRES)
	@$(MAKE) $(PARALLEL) -s SANITIZE=address,undefined all $(ORACLE) $(KAFKA)
	@$(MAKE) $(PARALLEL) -s SANITIZE=thread all
	@$(RUN_TESTS) $(addsuffix @build/thread/neap,$(filter-out $(NOT_UNDER_TSAN),$(SPECS))) $(SPECS:%=%@build/address/neap)

lint:
	@tools/packages.sh install build test lint
	@$(MAKE) $(PARALLEL) -s --keep-going --output-sync lint-checks

format:
	@tools/packages.sh install lint
	@$(if $(C_FILES),clang-format-22 -i $(C_FILES))

bench:
	@tools/packages.sh install build bench postgres
	@$(MAKE) $(PARALLEL) -s all
	@python3 tests/bench/run.py $(ARGS)
