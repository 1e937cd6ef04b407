// Where the program and its libraries have their code and their variables.
#define _GNU_SOURCE
#include "../runtime/registers.h"
#include "worker.h"

#include <link.h>
#include <unwind.h>

// Any function of ASan's but __asan_init, whose name tools look for.
__attribute__((weak)) void __asan_describe_address(void *);
__attribute__((weak)) extern int __asan_option_detect_stack_use_after_return;
extern char __bss_start[];

enum { MOST_RANGES = 1024 };

struct ranges {
  size_t count;
  struct range {
    uintptr_t start, end;
  } all[MOST_RANGES];
};

static struct modules {
  struct ranges code, variables;
  unsigned long long changes;
  bool is_too_large;
} *modules;

static void add(struct ranges *ranges, uintptr_t start, uintptr_t end) {
  if (ranges->count == MOST_RANGES)
    modules->is_too_large = true;
  else if (start < end)
    ranges->all[ranges->count++] = (struct range){start, end};
}

static bool holds(const struct ranges *ranges, uintptr_t address) {
  for (size_t index = 0; index < ranges->count; ++index)
    if (address >= ranges->all[index].start && address < ranges->all[index].end)
      return true;
  return false;
}

static uintptr_t clamp(const void *mark, struct range range) {
  const uintptr_t at = (uintptr_t)mark;
  return at < range.start ? range.start : at > range.end ? range.end : at;
}

// The linker moves the libraries' variables that the program names, such as
// stdin and optind, to among ASan's.
static void add_copied_variables(const struct dl_phdr_info *program) {
  const ElfW(Rela) *relocations = NULL;
  const ElfW(Sym) *symbols = NULL;
  size_t count = 0;
  for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_RELA)
      relocations = (const void *)entry->d_un.d_ptr;
    else if (entry->d_tag == DT_RELASZ)
      count = entry->d_un.d_val / sizeof *relocations;
    else if (entry->d_tag == DT_SYMTAB)
      symbols = (const void *)entry->d_un.d_ptr;
  for (size_t index = 0; index < count; ++index) {
    const ElfW(Rela) *each = &relocations[index];
    const uintptr_t start = program->dlpi_addr + each->r_offset;
    if (ELF64_R_TYPE(each->r_info) == BAYZZER_COPY_RELOCATION)
      add(&modules->variables, start,
          start + symbols[ELF64_R_SYM(each->r_info)].st_size);
  }
}

static void add_programs_segment(struct range range, bool is_code) {
  if (is_code) {
    add(&modules->code, clamp((void *)__bayzzer_first_code, range),
        clamp((void *)__bayzzer_runtimes_code, range));
    return;
  }
  add(&modules->variables, clamp(&__bayzzer_first_data, range),
      clamp(__bss_start, range));
  add(&modules->variables, clamp(&__bayzzer_first_zero, range), range.end);
}

static struct range extent_of(const struct dl_phdr_info *module) {
  struct range extent = {UINTPTR_MAX, 0};
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr) *header = &module->dlpi_phdr[index];
    const uintptr_t start = module->dlpi_addr + header->p_vaddr;
    if (header->p_type == PT_LOAD && start < extent.start)
      extent.start = start;
    if (header->p_type == PT_LOAD && start + header->p_memsz > extent.end)
      extent.end = start + header->p_memsz;
  }
  return extent;
}

// The loader has made the start of the variables read-only.
static uintptr_t end_of_constants(const struct dl_phdr_info *module) {
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr) *header = &module->dlpi_phdr[index];
    if (header->p_type == PT_GNU_RELRO)
      return module->dlpi_addr + header->p_vaddr + header->p_memsz;
  }
  return 0;
}

static int add_module(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  const struct range extent = extent_of(module);
  const uintptr_t length = extent.end - extent.start;
  const bool is_program = (uintptr_t)&modules - extent.start < length;
  const bool is_asan =
      (uintptr_t)__asan_describe_address - extent.start < length;
  modules->changes = module->dlpi_adds + module->dlpi_subs;
  if (is_program)
    add_copied_variables(module);
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr) *header = &module->dlpi_phdr[index];
    const uintptr_t start = module->dlpi_addr + header->p_vaddr;
    const uintptr_t own = (uintptr_t)module->dlpi_tls_data;
    const struct range range = {start, start + header->p_memsz};
    const bool is_code = header->p_flags & PF_X;
    if (header->p_type == PT_TLS && own)
      add(&modules->variables, own, own + header->p_memsz);
    if (header->p_type != PT_LOAD || !(header->p_flags & (PF_X | PF_W)))
      continue;
    if (is_program)
      add_programs_segment(range, is_code);
    else if (is_code && __bayzzer_has_unit_in(extent.start, extent.end))
      add(&modules->code, range.start, range.end);
    else if (!is_code && !is_asan)
      add(&modules->variables, clamp((void *)end_of_constants(module), range),
          range.end);
  }
  return 0;
}

bool __bayzzer_survey_modules(void) {
  modules = __bayzzer_map(sizeof *modules, false);
  dl_iterate_phdr(add_module, NULL);
  // An option of the linker's may have sorted the sections.
  const uintptr_t asans =
      (uintptr_t)&__asan_option_detect_stack_use_after_return;
  return !modules->is_too_large && !holds(&modules->variables, asans) &&
         holds(&modules->variables, (uintptr_t)&modules) &&
         !__bayzzer_is_programs((uintptr_t)__asan_describe_address);
}

void __bayzzer_visit_variables(range_visitor *visit) {
  for (size_t index = 0; index < modules->variables.count; ++index)
    visit(modules->variables.all[index].start,
          modules->variables.all[index].end);
}

static int has_changed(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  return module->dlpi_adds + module->dlpi_subs != modules->changes ? 1 : -1;
}

bool __bayzzer_have_modules_changed(void) {
  return dl_iterate_phdr(has_changed, NULL) > 0;
}

bool __bayzzer_is_programs(uintptr_t address) {
  return holds(&modules->code, address);
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame,
                                       void *place) {
  *(uintptr_t *)place = _Unwind_GetIP(frame);
  return __bayzzer_is_programs(*(uintptr_t *)place) ? _URC_END_OF_STACK
                                                    : _URC_NO_REASON;
}

uintptr_t __bayzzer_innermost_place(void) {
  uintptr_t place = 0;
  _Unwind_Backtrace(visit_frame, &place);
  return __bayzzer_is_programs(place) ? place : 0;
}
