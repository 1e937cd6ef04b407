// Loads the input as a WebAssembly module, and compiles its functions. None is
// called.
#include <m3_env.h>
#include <stdlib.h>
#include <string.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t *file = memcpy(malloc(size), data, size);
  IM3Environment environment = m3_NewEnvironment();
  IM3Runtime runtime = m3_NewRuntime(environment, 8192, NULL);
  IM3Module module = NULL;
  if (m3_ParseModule(environment, &module, file, size) == m3Err_none) {
    module->startFunction = -1;
    if (m3_LoadModule(runtime, module) != m3Err_none)
      m3_FreeModule(module);
    else
      for (uint32_t index = 0; index < module->numFunctions; index++)
        if (module->functions[index].wasm &&
            Compile_Function(&module->functions[index]))
          break;
  }
  m3_FreeRuntime(runtime);
  m3_FreeEnvironment(environment);
  free(file);
  return 0;
}
