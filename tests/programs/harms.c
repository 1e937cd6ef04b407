// Four faults of the kind chosen with -D, one for each first letter from A to
// D, and each behind an input of over 100 bytes.
#include "main.h"

#include <stdlib.h>

volatile int sink;

#if defined(FAST)
#define HARM(number) ((volatile char *)malloc(4))[4 + number] = 1
#elif defined(SLOW)
#define HARM(number)                                                           \
  usleep(150000), ((volatile char *)malloc(4))[4 + number] = 1
#elif defined(HANGING)
#define HARM(number)                                                           \
  for (;;)                                                                     \
  pause()
#else
#define HARM(number) abort()
#endif

#define FAULT(number)                                                          \
  __attribute__((noinline)) static void fault##number(size_t size) {           \
    sink = number;                                                             \
    if (size > 100)                                                            \
      HARM(number);                                                            \
  }

FAULT(0)
FAULT(1)
FAULT(2)
FAULT(3)

static void consume(const uint8_t *data, size_t size) {
  static void (*const faults[])(size_t) = {fault0, fault1, fault2, fault3};
  if (size > 0 && data[0] >= 'A' && data[0] <= 'D')
    faults[data[0] - 'A'](size);
}
