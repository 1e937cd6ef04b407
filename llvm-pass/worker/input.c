// Gives the program its input in the way that AFL++ would: in memory if it has
// asked for that, and else in a file, which may be its stdin.
#define _GNU_SOURCE
#include "worker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((weak)) extern int __afl_sharedmem_fuzzing, __afl_connected;
__attribute__((weak)) extern uint8_t *__afl_fuzz_ptr;
__attribute__((weak)) extern uint32_t *__afl_fuzz_len;

static bool wants_memory;
static struct input {
  char *path, *folder;
  bool is_stdin;
  int file;
  ino_t inode; // of that file; 0 in a new runner, which must open it again
  uint32_t size;
  size_t unpoisoned; // no bytes beyond so many lack their poison
  _Alignas(BAYZZER_LARGEST_PAGE) uint8_t bytes[BAYZZER_LARGEST_INPUT];
} *input;

// AFL++'s constructors clear it outside a campaign.
static void note_wish(void) {
  wants_memory = &__afl_sharedmem_fuzzing && __afl_sharedmem_fuzzing;
}
static void (*const noter)(void)
    __attribute__((used, section(".preinit_array"))) = note_wish;

static long open_file(void) {
  return syscall(SYS_openat, AT_FDCWD, input->path, O_WRONLY | O_CREAT, 0600);
}

void __bayzzer_prepare_input(void) {
  input = __bayzzer_map(sizeof *input, false);
  input->unpoisoned = sizeof input->bytes;
  input->path = strdup(getenv(BAYZZER_INPUT_VARIABLE));
  input->folder = strdup(getenv(BAYZZER_FOLDER_VARIABLE));
  struct stat given, own;
  input->is_stdin = fstat(STDIN_FILENO, &given) == 0 &&
                    stat(input->path, &own) == 0 &&
                    given.st_ino == own.st_ino && given.st_dev == own.st_dev;
  input->file = __bayzzer_keep_descriptor(open_file());
  if (wants_memory) {
    __afl_fuzz_ptr = input->bytes;
    __afl_fuzz_len = &input->size;
  }
  // Without it, __AFL_LOOP goes round once.
  if (&__afl_connected)
    __afl_connected = 1;
}

// Says whether it is still the file that this runner has open.
static bool look_at_file(struct stat *found) {
  const long failure = input->is_stdin ? syscall(SYS_fstat, input->file, found)
                                       : syscall(SYS_newfstatat, AT_FDCWD,
                                                 input->path, found, 0);
  return !failure && found->st_ino == input->inode;
}

bool __bayzzer_has_input_changed(void) {
  struct stat found;
  return input->inode &&
         (!look_at_file(&found) || found.st_size != input->size);
}

// The last run may have written to the file, or removed or replaced it. Returns
// its size.
static size_t regain_file(void) {
  struct stat found = {0};
  if (!look_at_file(&found) && !input->is_stdin) {
    const long file = open_file();
    if (syscall(SYS_fstat, file, &found) != 0 ||
        syscall(SYS_dup3, file, input->file, O_CLOEXEC) < 0)
      _exit(1);
    syscall(SYS_close, file);
  }
  input->inode = found.st_ino;
  return found.st_size;
}

void __bayzzer_deliver(const uint8_t *bytes, size_t size) {
  if (wants_memory) {
    __bayzzer_move(input->bytes, bytes, input->size = size);
    if (size > input->unpoisoned)
      input->unpoisoned = size;
    return;
  }
  const bool is_known = input->inode && !__bayzzer_has_seen_change();
  const size_t before = is_known ? input->size : regain_file();
  if (syscall(SYS_pwrite64, input->file, bytes, size, 0L) != (long)size ||
      (before > size && syscall(SYS_ftruncate, input->file, size) != 0))
    _exit(1);
  input->size = size;
  if (input->is_stdin)
    syscall(SYS_lseek, STDIN_FILENO, 0L, SEEK_SET);
}

// AFL++'s driver poisons its whole buffer whenever the program has been put
// back, which takes longer than a short run. The wrapper links with --wrap.
__attribute__((weak)) void __real___asan_poison_memory_region(const void *,
                                                              size_t);
__attribute__((weak)) void __wrap___asan_poison_memory_region(const void *start,
                                                              size_t size) {
  if (input && start == input->bytes && size == sizeof input->bytes) {
    size = (input->unpoisoned + GRANULE - 1) / GRANULE * GRANULE;
    input->unpoisoned = input->size;
  }
  if (__real___asan_poison_memory_region)
    __real___asan_poison_memory_region(start, size);
}

// For when the plugin has been killed, and cannot.
void __bayzzer_remove_input(void) {
  unlink(input->path);
  for (char *slash; (slash = strrchr(input->path, '/')) &&
                    slash >= input->path + strlen(input->folder);) {
    *slash = 0;
    rmdir(input->path);
  }
}
