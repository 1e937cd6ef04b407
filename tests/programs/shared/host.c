// Passes its input to a linked library, and to one that it opens late.
#include "../main.h"

#include <dlfcn.h>

char linked(size_t index);
int foreign(int value);

volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  sink = foreign(linked(data[0] % 10));
  void *library = dlopen("./lib opened.so", RTLD_NOW);
  char (*opened)(size_t) = dlsym(library, "opened");
  sink = opened(data[1] % 10);
  dlclose(library);
}
