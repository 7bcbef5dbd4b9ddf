// Preloaded into ozyd. Whenever a file named `trap` appears, it runs a kernel that traps in the context that ozyd uses.
// The driver then fails every call on that context, as it does after a real fault.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static const char PTX[] = ".version 6.0\n.target sm_60\n.address_size 64\n.visible .entry fail() { trap; }";

#define DRIVER(name, ...) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__)

static void* watch(void* unused) {
  for (;; usleep(10000)) {
    if (unlink("trap") != 0) continue;
    void *context, *module, *kernel;
    DRIVER("cuDevicePrimaryCtxRetain", &context, 0);
    DRIVER("cuCtxSetCurrent", context);
    DRIVER("cuModuleLoadData", &module, PTX);
    DRIVER("cuModuleGetFunction", &kernel, module, "fail");
    DRIVER("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    DRIVER("cuCtxSynchronize");
    DRIVER("cuDevicePrimaryCtxRelease_v2", 0);
  }
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, watch, NULL);
}
