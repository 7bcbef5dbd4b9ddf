// Preloaded into ozyd, where it acts in the same context whenever a file appears, and then removes that file.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static const char PTX[] = ".version 6.0\n.target sm_60\n.address_size 64\n.visible .entry fail() { trap; }";

#define DRIVER(name, ...) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__)

// The driver then fails every call on the context, as it does after any fault in a kernel.
static void trap(void) {
  void *module, *kernel;
  DRIVER("cuModuleLoadData", &module, PTX);
  DRIVER("cuModuleGetFunction", &kernel, module, "fail");
  DRIVER("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
  DRIVER("cuCtxSynchronize");
}

static void take_all_memory(void) {
  void* memory;
  for (size_t bytes = 1ul << 36; bytes >= 1 << 20; bytes /= 2)
    while (DRIVER("cuMemAlloc_v2", &memory, bytes) == 0) {}
}

static void on(const char* file, void (*act)(void)) {
  if (access(file, F_OK) != 0) return;
  void* context;
  DRIVER("cuDevicePrimaryCtxRetain", &context, 0);
  DRIVER("cuCtxSetCurrent", context);
  act();
  // The memory comes back when ozyd lets go of the context too.
  DRIVER("cuDevicePrimaryCtxRelease_v2", 0);
  unlink(file);
}

static void* watch(void* unused) {
  for (;; usleep(10000)) {
    on("trap", trap);
    on("hoard", take_all_memory);
  }
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, watch, NULL);
}
