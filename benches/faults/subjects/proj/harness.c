// The input's lines are two coordinate systems and a point, which goes from the
// first to the second.
#include <proj_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static projPJ next_system(char **rest) {
  const char *line = strsep(rest, "\n");
  return line ? pj_init_plus(line) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = memcpy(calloc(size + 1, 1), data, size), *rest = text;
  projPJ from = next_system(&rest), to = next_system(&rest);
  double x, y, z = 0;
  if (from && to && rest && sscanf(rest, "%lf %lf", &x, &y) == 2) {
    pj_transform(from, to, 1, 0, &x, &y, &z);
    pj_dalloc(pj_get_def(to, 0));
    pj_free(pj_latlong_from_proj(to));
  }
  pj_free(from);
  pj_free(to);
  pj_deallocate_grids();
  free(text);
  return 0;
}
