// Runs the input as JavaScript, with bounds on its steps and memory. The
// library itself has no access to files or processes.
#include <mujs.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { MOST_STEPS = 10000, MOST_BYTES = 4 << 20, NOW = 1700000000 };

static size_t steps, bytes;

// Dates and Math.random must be the same in every run.
time_t __wrap_time(time_t *now) { return now ? *now = NOW : NOW; }

int __wrap_gettimeofday(struct timeval *now, void *zone) {
  (void)zone;
  *now = (struct timeval){.tv_sec = NOW};
  return 0;
}

// The build puts a call before each instruction.
void count_step(js_State *state) {
  if (++steps > MOST_STEPS)
    js_error(state, "out of steps");
}

static void *allocate(void *context, void *block, int size) {
  (void)context;
  if (size == 0) {
    free(block);
    return NULL;
  }
  if (size < 0 || (bytes += size) > MOST_BYTES)
    return NULL;
  return realloc(block, size);
}

static void report_nothing(js_State *state, const char *message) {
  (void)state, (void)message;
}

static void print_nothing(js_State *state) {
  for (int index = 1; index < js_gettop(state); index++)
    js_tostring(state, index);
  js_pushundefined(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  steps = bytes = 0;
  char *source = memcpy(calloc(size + 1, 1), data, size);
  js_State *state = js_newstate(allocate, NULL, 0);
  js_setreport(state, report_nothing);
  js_newcfunction(state, print_nothing, "print", 0);
  js_setglobal(state, "print");
  js_dostring(state, source);
  js_freestate(state);
  free(source);
  return 0;
}
