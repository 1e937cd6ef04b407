// Has a few paths to find, a slow one, and one that only an import takes.
#include <string.h>
#include <unistd.h>

volatile int sink;

int main(void) {
  char data[64] = {0};
  const int size = read(0, data, sizeof data);
  if (size < 2)
    return 0;
  // Only havoc makes inputs this long.
  if (size > 16)
    sink = 3;
  if (size > 24 && data[0] == 'a')
    usleep(60000);
  if (!memcmp(data, "from elsewhere", 14))
    sink = 1;
  if (data[0] & 0x80)
    sink = 2;
  if ((data[1] & 0xf0) == 0xf0)
    usleep(60000);
  return 0;
}
