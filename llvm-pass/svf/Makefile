# Builds the SVF driver in the current folder:
#   make -f PATH/Makefile PACKAGE=folder
# scripts/lib/svf.sh fills PACKAGE.
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))../
# SVF was built by GCC. Clang names the table of its options differently, and so gets an empty one.
CXX := g++
CXXFLAGS := -std=c++17 -O2 -Wall -Wextra -isystem $(PACKAGE)/include

HEADERS := $(wildcard $(SOURCE)*.h $(SOURCE)*/*.h) $(SOURCE)svf/Makefile
OBJECTS := $(patsubst $(SOURCE)%,%.o,$(wildcard $(SOURCE)svf/*.cpp)) \
	value-flow/facts.cpp.o value-flow/library.cpp.o value-flow/values.cpp.o

# SVF's libraries need a newer C library than this system may have.
driver: $(OBJECTS)
	$(CXX) $^ $(PACKAGE)/run/libSvf* -Wl,--allow-shlib-undefined -o $@

$(OBJECTS): %.o: $(SOURCE)% $(HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

.DELETE_ON_ERROR:
