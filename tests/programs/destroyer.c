// Like gzip, it writes FILE.out and removes FILE. It may load a module.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

char table[8];

int main(int count, char **arguments) {
  char data[64] = {0}, name[4200];
  if (count > 2)
    dlopen(arguments[2], RTLD_NOW);
  FILE *file = fopen(arguments[1], "rb");
  if (!file || !fread(data, 1, sizeof data, file))
    return 1;
  snprintf(name, sizeof name, "%s.out", arguments[1]);
  fclose(fopen(name, "wb"));
  unlink(arguments[1]);
  return table[data[0] & 8]; // fault: global-buffer-overflow
}
