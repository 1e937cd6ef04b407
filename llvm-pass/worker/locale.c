// The C library maps a locale's files the first time that they are asked for.
// A restore makes it forget that, so each run would read them and leave their
// mappings behind. They are therefore loaded before the snapshot.
#define _GNU_SOURCE
#include "worker.h"

#include <locale.h>
#include <wchar.h>

// The pass defines it in a unit that may ask for one.
__attribute__((weak)) extern const char __bayzzer_uses_locale;

void __bayzzer_load_locale(void) {
  // Never freed, which would unload it.
  const locale_t users =
      &__bayzzer_uses_locale ? newlocale(LC_ALL_MASK, "", NULL) : NULL;
  if (!users)
    return;
  // The first conversion loads the character set's code.
  const locale_t before = uselocale(users);
  mbrtowc(NULL, "a", 1, &(mbstate_t){0});
  uselocale(before);
}
