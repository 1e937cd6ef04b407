# Builds the parts that must match one LLVM release, from 14 to 22, in the current folder:
#   make -f PATH/Makefile LLVM_CONFIG=llvm-config-19
LLVM_CONFIG ?= llvm-config-19
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))

BIN := $(shell $(LLVM_CONFIG) --bindir)
CC := $(BIN)/clang
CXX := $(BIN)/clang++
WARNINGS := -Wall -Wextra
CXXFLAGS := $(patsubst -I%,-isystem %,$(shell $(LLVM_CONFIG) --cxxflags)) \
	-std=c++17 -O2 -fPIC -fvisibility-inlines-hidden $(WARNINGS) -I.

HEADERS := $(wildcard $(SOURCE)*.h $(SOURCE)*/*.h) $(SOURCE)Makefile
objects = $(patsubst $(SOURCE)%,%.o,$(sort $(wildcard $(SOURCE)$(1))))

all: pass.so first.o runtime.o extract-value-flow link-bitcode

# Clang supplies LLVM's symbols when it loads the pass.
pass.so: $(call objects,pass/*.cpp)
	$(CXX) -shared $^ -o $@

first.o: $(call objects,first/*.c)
runtime.o: $(call objects,runtime/*.c) $(call objects,worker/*.c)
first.o runtime.o:
	$(CC) -r -nostdlib $^ -o $@

extract-value-flow: $(call objects,value-flow/*.cpp)
link-bitcode: $(call objects,link/*.cpp) $(patsubst %,value-flow/%.cpp.o,job traits values)
extract-value-flow link-bitcode:
	$(CXX) $^ $(shell $(LLVM_CONFIG) --ldflags --libs --system-libs) \
		-Wl,-rpath,$(shell $(LLVM_CONFIG) --libdir) -o $@

$(call objects,*/*.cpp): %.o: $(SOURCE)% $(HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

$(call objects,*/*.c): %.o: $(SOURCE)% $(HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -fPIC -fno-builtin $(WARNINGS) $(UNWINDING) -c $< -o $@

# A leak's stack then ends at the harness's caller: see src/replay/leaks.rs.
worker/bundle.c.o: UNWINDING := -fno-asynchronous-unwind-tables -fno-unwind-tables

# The functions that this clang's ASan intercepts, read from a program that has it.
pass/survey.cpp.o: interceptors.inc
interceptors.inc:
	echo 'int main(void) {}' | $(CC) -fsanitize=address -x c - -o empty
	$(BIN)/llvm-nm empty | sed -n 's/.* __interceptor_\(.*\)/"\1",/p' \
		| grep -v '^"trampoline_' >$@

.DELETE_ON_ERROR:
.PHONY: all
