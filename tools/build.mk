# Compiles neap and its C tests. SANITIZE=address,undefined or SANITIZE=thread builds apart.

comma := ,
BUILD := build$(if $(SANITIZE),/$(firstword $(subst $(comma), ,$(SANITIZE))))
LIBRARIES := luajit libuv sqlite3 simdjson libpcre2-8 zlib libzstd libxxhash libcrypto libutf8proc \
	libmicrohttpd libcurl rdkafka hiredis libssl libpq

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers
SANITIZER_FLAGS := $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -DNEAP_SANITIZED)
SOURCE_FLAGS = -D_GNU_SOURCE -DNEAP_VERSION='"$(VERSION)"' -I. -Iserver \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES)))
# Without this, a prefetch for writing only reads. Every x86-64 processor accepts the instruction.
MACHINE_FLAGS := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-mprfchw)
COMPILE_FLAGS = $(SOURCE_FLAGS) $(MACHINE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZER_FLAGS) -pthread -MMD -MP
# Lua reaches C through the FFI, which finds functions among the binary's exported symbols.
# mimalloc replaces malloc, which would blind the sanitizers.
LINK_FLAGS = $(CFLAGS) $(LDFLAGS) $(SANITIZER_FLAGS) -pthread -rdynamic \
	$(if $(SANITIZE),,-lmimalloc) $(filter-out -lluajit%,$(shell pkg-config --libs $(LIBRARIES))) -lcctz -lm

SOURCES := $(sort $(shell find server connectors -name '*.c' -o -name '*.cpp'))
LUA_SOURCES := $(sort $(shell find lua -name '*.lua'))
OBJECTS := $(SOURCES:%=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded.o
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %,$(BUILD)/objects/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))

.PHONY: all unit-tests clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/neap
unit-tests: $(UNIT_TESTS)

$(BUILD)/neap: $(OBJECTS) $(BUILD)/luajit.a
	@echo "link $@"
	@$(CXX) $^ $(LINK_FLAGS) -o $@

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.c.o $(UNIT_SUPPORT) $(filter-out %/main.c.o,$(OBJECTS)) \
		$(BUILD)/luajit.a
	@mkdir -p $(@D)
	@$(CXX) $^ $(LINK_FLAGS) -lcmocka -o $@

$(BUILD)/objects/%.c.o: %.c
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CC) -std=c23 $(COMPILE_FLAGS) -c $< -o $@

$(BUILD)/objects/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CXX) -std=c++23 $(COMPILE_FLAGS) -c $< -o $@

# LuaJIT is linked in, so that the layout that server/script/lua_view.h reads cannot change later.
# Its code gets a section of its own, by which server/script/guard.c knows it.
$(BUILD)/luajit.a: $(shell $(CC) -print-file-name=libluajit-5.1.a)
	@mkdir -p $(@D)
	@objcopy --rename-section .text=luajit $< $@

$(BUILD)/ffi.i: server/script/ffi.h
	@mkdir -p $(@D)
	@$(CC) -std=c23 $(SOURCE_FLAGS) -MMD -MP -MT $@ -MF $(BUILD)/ffi.d -E $< -o $@

$(BUILD)/embedded.c: tools/embed.lua $(BUILD)/ffi.i $(LUA_SOURCES)
	@echo "embed lua/"
	@luajit $^ > $@

$(BUILD)/objects/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	@$(CC) -std=c23 $(COMPILE_FLAGS) -c $< -o $@

clean:
	rm -rf build

-include $(shell find $(BUILD)/objects $(BUILD)/ffi.d -name '*.d' 2>/dev/null)
