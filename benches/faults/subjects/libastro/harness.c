// Reads a catalogue's line or a satellite's three, finds the object in the sky,
// and writes it again.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// After stdio.h, which it needs.
#include <astro.h>

// The library leaves this to its user.
double ascii_strtod(const char *text, char **end) { return strtod(text, end); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = memcpy(calloc(size + 1, 1), data, size), *rest = text;
  char *first = strsep(&rest, "\n"), *second = strsep(&rest, "\n");
  static char names[4][MAXNM], written[1 << 16];
  Obj *object = calloc(1, sizeof *object);
  Now now = {.n_mjd = 42000,
             .n_lat = 0.9,
             .n_temp = 10,
             .n_pressure = 1000,
             .n_epoch = J2000};
  if (rest && *rest ? db_tle(first, second, rest, object) == 0
                    : db_crack_line(first, object, names, 4, NULL) > 0) {
    if (obj_cir(&now, object) == 0)
      cns_name(cns_pick(object->s_ra, object->s_dec, J2000));
    db_write_line(object, written);
  }
  free(object);
  free(text);
  return 0;
}
