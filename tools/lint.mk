# Format, lint and type checks. FILES="a.c b.lua" narrows them to those files.

FILES := $(sort $(shell find server connectors lua tests tools $(wildcard examples) -type f \
	\( -name '*.[ch]' -o -name '*.cpp' -o -name '*.lua' \)))
C_FILES := $(filter %.c %.h %.cpp,$(FILES))
LUA_FILES := $(filter %.lua,$(FILES))
TIDY_STAMPS := $(patsubst %,build/lint/%.tidy,$(filter-out %.h,$(C_FILES)))
LUA_LS = $$(tools/conda-tool.sh lua-language-server 3.17.1 lua-language-server)

.PHONY: lint-checks lint-format lint-lua lint-types

lint-checks: $(if $(C_FILES),lint-format) $(if $(LUA_FILES),lint-lua) \
	$(if $(filter lua/%,$(LUA_FILES)),lint-types) $(TIDY_STAMPS)

lint-format:
	@echo "clang-format"
	@clang-format-22 --dry-run --Werror $(C_FILES)

lint-lua:
	@echo "luacheck"
	@luacheck --quiet --no-color $(LUA_FILES)

# Types cross modules, so this check always takes all of lua/.
lint-types:
	@echo "lua-language-server"
	@mkdir -p build/lint
	@server=$(LUA_LS) && { \
		"$$server" --check lua --checklevel Information --configpath "$(CURDIR)/.luarc.json" \
			--logpath build/lint/luals > build/lint/types.log || \
		{ sed -e 's/.*\r//' -e 's/\x1b\[[0-9;]*m//g' build/lint/types.log; false; }; }

# A stamp stands for a clean source, until it, a header that it includes, or the rules change.
build/lint/%.tidy: STANDARD = $(if $(filter %.cpp,$<),c++23,c23)
build/lint/%.tidy: % .clang-tidy
	@mkdir -p $(@D)
	@echo "clang-tidy $<"
	@clang-tidy-22 --quiet $< -- -std=$(STANDARD) $(SOURCE_FLAGS) $(WARNINGS) -fno-caret-diagnostics
	@$(CC) $(SOURCE_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(wildcard $(TIDY_STAMPS:=.d))
