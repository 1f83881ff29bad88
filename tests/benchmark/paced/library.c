// The library behind plugin.c. A build can be slower by a known share: it then adds the first
// EXTRA_PERCENT of the elements twice, for tensors of SLOW_SIZE elements or, if that is 0, for all.
// A run makes PASSES passes, to take longer.
#include <stdint.h>

#ifndef EXTRA_PERCENT
#define EXTRA_PERCENT 0
#endif
#ifndef SLOW_SIZE
#define SLOW_SIZE 0
#endif
#ifndef PASSES
#define PASSES 1
#endif
#ifndef ERROR
#define ERROR 0
#endif

// As data, so that every build has the same code.
static volatile const struct {
  int64_t extra_percent;
  int64_t slow_size;
  float error;
} build = {EXTRA_PERCENT, SLOW_SIZE, ERROR};

__attribute__((noinline)) static void add(const float* a, const float* b, volatile float* y,
                                          int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
}

void paced_add(const float* a, const float* b, float* y, int64_t count) {
  for (int pass = 0; pass < PASSES; ++pass) {
    add(a, b, y, count);
    if (build.slow_size == 0 || build.slow_size == count)
      add(a, b, y, count * build.extra_percent / 100);
  }
  if (count > 0) y[0] += build.error;
}
