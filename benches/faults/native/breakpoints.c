// Preloaded into a program, it prints each of the given code offsets when it
// first runs. $BREAKPOINTS is a file of them, sorted, as 64-bit numbers.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP = 0xcc, PAGE = 4096 };

static uint8_t *base;
// The hidden bytes, by their offset from the first breakpoint.
static uint8_t *hidden;
static uint64_t first, last;

static void on_trap(int number, siginfo_t *details, void *context) {
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  uint64_t offset = (uint8_t *)*next - 1 - base;
  if (offset < first || offset > last || hidden[offset - first] == TRAP)
    abort(); // the program's own trap
  base[offset] = hidden[offset - first];
  --*next;
  // Through stdio, to keep its place among the driver's lines. That is safe,
  // since no breakpoint is inside the C library.
  printf("\nbreakpoint %#lx\n", offset);
  fflush(stdout);
}

static int take_base(struct dl_phdr_info *program, size_t size, void *unused) {
  base = (uint8_t *)program->dlpi_addr;
  return 1;
}

static void *map(size_t size, int flags, int file) {
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (start == MAP_FAILED)
    abort();
  return start;
}

__attribute__((constructor)) static void set_breakpoints(void) {
  int file = open(getenv("BREAKPOINTS"), O_RDONLY);
  size_t size = lseek(file, 0, SEEK_END), count = size / sizeof(uint64_t);
  const uint64_t *offsets = map(size, MAP_PRIVATE, file);
  close(file);
  unsetenv("LD_PRELOAD");
  dl_iterate_phdr(take_base, NULL);
  first = offsets[0], last = offsets[count - 1];
  hidden = map(last - first + 1, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  uint64_t start = first / PAGE * PAGE;
  if (mprotect(base + start, last + 1 - start,
               PROT_READ | PROT_WRITE | PROT_EXEC))
    abort();
  for (uint64_t offset = first; offset <= last; offset++)
    hidden[offset - first] = base[offset];
  for (size_t index = 0; index < count; index++)
    base[offsets[index]] = TRAP;
  struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
}
