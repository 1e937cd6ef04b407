// From clang 18, ASan takes its locks around every fork, and the child reads
// 4 MiB to release them. That is two thirds of the cost of a new process, which
// the fuzzer pays after each crash, and in fork mode for each input. A process
// with one thread holds no lock, so it is spared that.
#include <stdbool.h>

typedef void (*handler)(void);

// From glibc 2.32.
__attribute__((weak)) extern char __libc_single_threaded;
// Present if the program holds an ASan that has such handlers.
__attribute__((weak)) void
install_asans_handlers(void) __asm__("_ZN6__asan20InstallAtForkHandlerEv");
int __real_pthread_atfork(handler, handler, handler);

static struct {
  handler before, in_parent, in_child;
} asans;
static bool has_asan_started;
static _Thread_local bool is_locked;

static void before(void) {
  is_locked = !__libc_single_threaded;
  if (is_locked)
    asans.before();
}

static void in_parent(void) {
  if (is_locked)
    asans.in_parent();
}

static void in_child(void) {
  if (is_locked)
    asans.in_child();
}

// ASan starts from this array too, and is linked first.
static void note_start(void) { has_asan_started = true; }
static const handler start __attribute__((used, section(".preinit_array"))) =
    note_start;

// The wrapper links with --wrap=pthread_atfork. Weak, as the program may too.
__attribute__((weak)) int __wrap_pthread_atfork(handler prepare, handler parent,
                                                handler child) {
  const bool are_asans =
      install_asans_handlers && !has_asan_started && !asans.before;
  if (!are_asans || !&__libc_single_threaded || !prepare || !parent || !child)
    return __real_pthread_atfork(prepare, parent, child);
  asans.before = prepare;
  asans.in_parent = parent;
  asans.in_child = child;
  return __real_pthread_atfork(before, in_parent, in_child);
}
