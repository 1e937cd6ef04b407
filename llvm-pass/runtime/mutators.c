// Lets the plugin call a harness's own mutator. The plugin starts the program
// once more, and this serves its requests in place of running any input.
#define _GNU_SOURCE
#include "runtime.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

// libFuzzer's interface. AFL++'s driver has a LLVMFuzzerMutate that gives 0.
__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                     size_t most,
                                                     unsigned seed);
__attribute__((weak)) size_t LLVMFuzzerCustomCrossOver(
    const uint8_t *first, size_t first_size, const uint8_t *second,
    size_t second_size, uint8_t *out, size_t most, unsigned seed);
__attribute__((weak)) size_t __real_LLVMFuzzerMutate(uint8_t *data, size_t size,
                                                     size_t most);

static int plugin = -1;
static struct bayzzer_message *outgoing; // with room for its bytes

// Without the plugin there is nothing left to do, so these end the process.
static void receive(void *buffer, size_t size) {
  while (size > 0) {
    const ssize_t count = read(plugin, buffer, size);
    if (count > 0)
      buffer = (char *)buffer + count, size -= count;
    else if (count == 0 || errno != EINTR)
      _exit(0);
  }
}

static void transmit(const void *buffer, size_t size) {
  while (size > 0) {
    const ssize_t count = write(plugin, buffer, size);
    if (count > 0)
      buffer = (const char *)buffer + count, size -= count;
    else if (errno != EINTR)
      _exit(0);
  }
}

// In one write, which wakes the plugin once.
static void say(enum bayzzer_message_kind kind, const uint8_t *data,
                size_t size, size_t most) {
  most = most < BAYZZER_LONGEST_MESSAGE ? most : BAYZZER_LONGEST_MESSAGE;
  size = size < most ? size : most;
  *outgoing = (struct bayzzer_message){kind, size, most, 0};
  __builtin_memcpy(outgoing + 1, data, size);
  transmit(outgoing, sizeof *outgoing + size);
}

static struct bayzzer_message hear(uint8_t *data) {
  struct bayzzer_message message;
  receive(&message, sizeof message);
  receive(data, message.size);
  return message;
}

// The wrapper links with --wrap=LLVMFuzzerMutate.
size_t __wrap_LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) {
  if (plugin < 0)
    return __real_LLVMFuzzerMutate ? __real_LLVMFuzzerMutate(data, size, most)
                                   : 0;
  say(BAYZZER_MUTATE, data, size, most);
  return hear(data).size;
}

void __bayzzer_serve_mutators(void) {
  const char *number = getenv(BAYZZER_MUTATOR_VARIABLE);
  if (!number)
    return;
  plugin = atoi(number);
  __bayzzer_rebind("LLVMFuzzerMutate", __wrap_LLVMFuzzerMutate);
  outgoing = malloc(sizeof *outgoing + BAYZZER_LONGEST_MESSAGE);
  uint8_t *first = malloc(BAYZZER_LONGEST_MESSAGE),
          *second = malloc(BAYZZER_LONGEST_MESSAGE),
          *data = malloc(BAYZZER_LONGEST_MESSAGE);
  const uint8_t has[] = {LLVMFuzzerCustomMutator != NULL,
                         LLVMFuzzerCustomCrossOver != NULL};
  say(BAYZZER_RESULT, has, sizeof has, sizeof has);
  while (true) {
    const struct bayzzer_message request = hear(first);
    if (request.kind == BAYZZER_MUTATE) {
      say(BAYZZER_RESULT, first,
          LLVMFuzzerCustomMutator(first, request.size, request.most,
                                  request.seed),
          request.most);
      continue;
    }
    const size_t second_size = hear(second).size;
    say(BAYZZER_RESULT, data,
        LLVMFuzzerCustomCrossOver(first, request.size, second, second_size,
                                  data, request.most, request.seed),
        request.most);
  }
}
