// Has a few paths to find, a slow one, and one that only an import takes.
#include <string.h>
#include <unistd.h>

volatile int sink;

int main(void) {
  char data[64] = {0};
  if (read(0, data, sizeof data) < 2)
    return 0;
  if (!memcmp(data, "from elsewhere", 14))
    sink = 1;
  if (data[0] & 0x80)
    sink = 2;
  if ((data[1] & 0xf0) == 0xf0)
    usleep(60000);
  return 0;
}
