.DEFAULT_GOAL := all
VERSION := 0.1.0

include tools/build.mk
