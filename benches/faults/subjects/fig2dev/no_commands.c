// A drawing can name files, which the program would put into shell commands.
#include <stdio.h>
#include <stdlib.h>

int system(const char *command) { return -1; }

FILE *popen(const char *command, const char *mode) { return NULL; }
