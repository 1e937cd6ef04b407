// Each fault needs something of the way in which the program is run, chosen
// with -D.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char table[8];
void *volatile block;

int main(int count, char **arguments) {
  FILE *file = count > 1 ? fopen(arguments[count - 1], "rb") : NULL;
  if (!file || fgetc(file) == 'A')
    return 0;
#if defined(EXIT_CODE)
  exit(42);
#elif defined(ALLOCATION)
  block = malloc(20 << 20);
  return *(volatile char *)block & 0;
#elif defined(EXTENSION)
  const int holds = strstr(arguments[1], ".png") != NULL;
#elif defined(PLACEHOLDER)
  const int holds = !strcmp(arguments[1], "@@");
#elif defined(USER)
  const int holds = getuid() == (uid_t)atoi(getenv("WANTED"));
#elif defined(FUZZER_ONLY)
  const int holds = getenv("__AFL_SHM_ID") != NULL;
#elif defined(STALLS_ALONE)
  while (!getenv("__AFL_SHM_ID"))
    pause();
  const int holds = 1;
#endif
#if !defined(EXIT_CODE) && !defined(ALLOCATION)
  return ((volatile char *)table)[8 * holds];
#endif
}
