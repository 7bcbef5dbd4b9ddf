// Preloaded into ozyd, where it acts in the same context whenever a file appears, and then removes that file.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const char PTX[] = ".version 6.0\n.target sm_60\n.address_size 64\n.visible .entry fail() { trap; }";

// The first thread to run sets the time at which all of them end, 25 s later.
static const char SPIN_PTX[] =
    ".version 6.0\n.target sm_60\n.address_size 64\n.global .u64 end;\n"
    ".visible .entry spin() {\n.reg .u64 now, mine, first;\n.reg .pred p;\n"
    "mov.u64 now, %globaltimer;\nadd.u64 mine, now, 25000000000;\natom.global.cas.b64 first, [end], 0, mine;\n"
    "setp.eq.u64 p, first, 0;\nselp.u64 first, mine, first, p;\n"
    "again:\nmov.u64 now, %globaltimer;\nsetp.lt.u64 p, now, first;\n@p bra again;\nret;\n}";

#define DRIVER(name, ...) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__)

// The driver then fails every call on the context, as it does after any fault in a kernel.
static void trap(void) {
  void *module, *kernel;
  DRIVER("cuModuleLoadData", &module, PTX);
  DRIVER("cuModuleGetFunction", &kernel, module, "fail");
  DRIVER("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
  DRIVER("cuCtxSynchronize");
}

static void *spin_kernel, *spin_stream;

// Loading waits for every kernel on the card, so it must come before a resident kernel does.
static void load_spin(void) {
  void* module;
  if (DRIVER("cuModuleLoadData", &module, SPIN_PTX) || DRIVER("cuModuleGetFunction", &spin_kernel, module, "spin") ||
      DRIVER("cuStreamCreate", &spin_stream, 1))
    abort();
}

static void spin(int blocks, int threads) {
  if (!spin_kernel) load_spin();
  if (DRIVER("cuLaunchKernel", spin_kernel, blocks, 1, 1, threads, 1, 1, 0, spin_stream, NULL, NULL)) abort();
}

// It fills every multiprocessor, so no other kernel can start.
static void hang(void) { spin(4096, 512); }

// Other kernels run beside it, but a call that waits for the whole card, such as a free, does not return.
static void linger(void) { spin(1, 1); }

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
    on("load", load_spin);
    on("hang", hang);
    on("linger", linger);
    on("hoard", take_all_memory);
  }
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, watch, NULL);
}
