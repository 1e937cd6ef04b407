// The run-time of the probe build: a fork server in which probe.py chooses each
// comparison's rule, and sees what the comparison met. The working folder holds
// the files "input", "comparisons" and "state".
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4 };
// Counting comparisons ends a loop at the same point on every machine. The
// alarm is for loops that compare nothing.
enum { MOST_COMPARISONS = 20000000, MOST_SECONDS = 5 };

struct comparison {
  const char *name;
  uint64_t rule;
};

extern struct comparison __start_plant_comparisons[] __attribute__((weak));
extern struct comparison __stop_plant_comparisons[] __attribute__((weak));

// The three arrays of "state".
static uint32_t *last_differed;
static uint8_t *rules, *orders_met;
static uint32_t compared;

int __plant_compare(const struct comparison *comparison, int less, int equal) {
  const unsigned order = less ? LESS : equal ? EQUAL : GREATER;
  if (!rules)
    return comparison->rule & order;
  if (++compared > MOST_COMPARISONS)
    _exit(0);
  const size_t index = comparison - __start_plant_comparisons;
  orders_met[index] |= order;
  if ((rules[index] ^ comparison->rule) & order)
    last_differed[index] = compared;
  return rules[index] & order;
}

// Nobody reads the server's reports, and they take longer than the run.
void __asan_on_error(void) {
  if (rules)
    raise(SIGKILL);
}

static void require(int holds, const char *what) {
  if (!holds) {
    perror(what);
    _exit(1);
  }
}

static size_t list_comparisons(void) {
  FILE *list = fopen("comparisons", "w");
  require(list != NULL, "comparisons");
  const size_t count = __stop_plant_comparisons - __start_plant_comparisons;
  for (size_t index = 0; index < count; index++) {
    const struct comparison *comparison = &__start_plant_comparisons[index];
    fprintf(list, "%d %s\n", (int)comparison->rule, comparison->name);
  }
  require(fclose(list) == 0, "comparisons");
  return count;
}

static void share_state(size_t count) {
  const size_t size = count * (sizeof *last_differed + 2) + 1;
  const int file = open("state", O_RDWR | O_CREAT | O_TRUNC, 0600);
  require(file >= 0 && ftruncate(file, size) == 0, "state");
  last_differed = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(last_differed != MAP_FAILED, "state");
  close(file);
  rules = (uint8_t *)(last_differed + count);
  orders_met = rules + count;
}

static void become_run(void) {
  require(dup2(open("input", O_RDONLY), STDIN_FILENO) >= 0, "input");
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  alarm(MOST_SECONDS);
}

// Each byte on stdin asks for a run. The answer on stdout is 1 if it crashed.
__attribute__((constructor)) static void serve(void) {
  if (!getenv("PLANT_SERVE"))
    return;
  share_state(list_comparisons());
  char byte = 0;
  while (write(STDOUT_FILENO, &byte, 1) == 1 &&
         read(STDIN_FILENO, &byte, 1) == 1) {
    const pid_t child = fork();
    if (child == 0) {
      become_run();
      return;
    }
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child, "fork");
    byte = WIFSIGNALED(status) && WTERMSIG(status) != SIGALRM;
  }
  _exit(0);
}
