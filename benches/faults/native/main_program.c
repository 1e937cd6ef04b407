// Linked into the cmplog build. AFL++ 4.40c starts the program after -c in
// place of the target too, so it would fuzz without ASan. This hands over to
// the real target, $MAIN_PROGRAM, before a fork server starts.
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor(101))) static void hand_over(int count,
                                                        char **arguments) {
  char *main_program = getenv("MAIN_PROGRAM");
  // AFL++ sets this where it wants the comparisons.
  if (!main_program || getenv("___AFL_EINS_ZWEI_POLIZEI___"))
    return;
  arguments[0] = main_program;
  execv(main_program, arguments);
  abort();
}
