.DEFAULT_GOAL := default
VERSION := 0.1.0

include tools/build.mk
include tools/lint.mk

JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
# Inner makes use every core, unless the caller chose a number with -j.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: default setup lint format

default:
	@tools/packages.sh check build
	@$(MAKE) $(PARALLEL) all

setup:
	@tools/packages.sh install build

lint:
	@tools/packages.sh install build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-checks

format:
	@tools/packages.sh install lint
	@$(if $(C_FILES),clang-format -i $(C_FILES))
