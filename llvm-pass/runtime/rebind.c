// The linker's wrapping reaches only the program's own objects. This does the
// same for its shared libraries, once they are loaded.
#define _GNU_SOURCE
#include "runtime.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct binding {
  const char *name;
  void *function;
};

static int rebind_module(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  const struct binding *binding = data;
  uintptr_t tags[DT_JMPREL + 1] = {0};
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    if (module->dlpi_phdr[index].p_type != PT_DYNAMIC)
      continue;
    const ElfW(Dyn) *entry =
        (void *)(module->dlpi_addr + module->dlpi_phdr[index].p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry)
      if (entry->d_tag <= DT_JMPREL)
        tags[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The loader has made these addresses whole, unless it could not write them.
  if (!*module->dlpi_name || tags[DT_SYMTAB] < module->dlpi_addr)
    return 0;
  const ElfW(Sym) *symbols = (void *)tags[DT_SYMTAB];
  const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
  const uintptr_t page = getpagesize();
  for (int table = 0; table < 2; ++table) {
    const ElfW(Rela) *all = (void *)tags[tables[table][0]];
    for (size_t at = 0; at < tags[tables[table][1]] / sizeof *all; ++at) {
      const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(all[at].r_info)];
      const uintptr_t slot = module->dlpi_addr + all[at].r_offset;
      if (symbol->st_shndx == SHN_UNDEF &&
          !strcmp((char *)tags[DT_STRTAB] + symbol->st_name, binding->name) &&
          !mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE))
        *(void **)slot = binding->function;
    }
  }
  return 0;
}

void __bayzzer_rebind(const char *name, void *function) {
  dl_iterate_phdr(rebind_module, &(struct binding){name, function});
}
