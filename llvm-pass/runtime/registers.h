// What a signal's handler needs of the interrupted code, on each processor.
#ifndef BAYZZER_REGISTERS_H
#define BAYZZER_REGISTERS_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define BAYZZER_COUNTER gregs[REG_RIP]
#define BAYZZER_STACK_POINTER gregs[REG_RSP]
#define BAYZZER_RETURNED gregs[REG_RAX]
#define BAYZZER_COPY_RELOCATION R_X86_64_COPY
#elif defined(__aarch64__)
#define BAYZZER_COUNTER pc
#define BAYZZER_STACK_POINTER sp
#define BAYZZER_RETURNED regs[0]
#define BAYZZER_COPY_RELOCATION R_AARCH64_COPY
#else
#error "Bayzzer supports x86-64 and AArch64"
#endif

static inline uintptr_t counter_of(const ucontext_t *context) {
  return context->uc_mcontext.BAYZZER_COUNTER;
}

static inline uintptr_t stack_of(const ucontext_t *context) {
  return context->uc_mcontext.BAYZZER_STACK_POINTER;
}

// Of a system call, if one has just returned.
static inline intptr_t result_of(const ucontext_t *context) {
  return context->uc_mcontext.BAYZZER_RETURNED;
}

// While it is on, each instruction raises SIGTRAP. Only x86-64 can do that.
static inline void set_stepping(ucontext_t *context, bool is_on) {
#if defined(__x86_64__)
  enum { TRAP_FLAG = 0x100 };
  greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
  *flags = is_on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
#else
  (void)context, (void)is_on;
#endif
}

#endif
