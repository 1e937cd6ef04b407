// Ways to end that belong to no site, chosen by the first byte. Each comment
// "crash: KIND" marks the line that must be named.
#include "main.h"

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#define APART __attribute__((noinline)) static

volatile int zero, sink;

// Its name starts like that of a function of the C library.
APART void free_all() {
  sink = 1;
  abort(); // crash: abort
}

APART void insist() {
  assert(zero == 1); // crash: assertion-failure
}

APART void divide() {
  sink = sink / zero; // crash: FPE
}

APART void complain() {
  throw std::runtime_error("no such shape"); // crash: uncaught-exception
}

APART void pong(int depth);

APART void ping(int depth) {
  pong(depth + 1); // crash: stack-overflow
  sink = depth;
}

APART void pong(int depth) {
  if (!zero)
    ping(depth + 1);
  sink = depth;
}

APART void flood_then_trap() {
  static char noise[1 << 16];
  for (int round = 0; round < 100; ++round)
    fwrite(noise, 1, sizeof noise, stderr);
  __builtin_trap(); // crash: ILL
}

static void consume(const uint8_t *data, size_t size) {
  // Only with this set, so that a test and not the fuzzer decides what is
  // there.
  if (size == 0 || !getenv("ARMED"))
    return;
  switch (data[0] | 32) {
  case 'a':
    return free_all();
  case 'i':
    return insist();
  case 'd':
    return divide();
  case 'c':
    return complain();
  case 'p':
    return data[0] == 'p' ? ping(0) : pong(0);
  case 'f':
    return flood_then_trap();
  case 'h':
    for (;;)
      pause();
  }
}
