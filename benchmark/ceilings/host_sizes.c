// What Linux says of the cores and their caches.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"

int core_count(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

typedef struct {
  char text[32];
} Fact;

// Empty if there is no such file.
static Fact fact_of(int core, int index, const char* name) {
  char path[128];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cache/index%d/%s", core, index, name);
  Fact fact = {""};
  FILE* const file = fopen(path, "re");
  if (file == NULL) return fact;
  if (fgets(fact.text, sizeof fact.text, file) == NULL) fact.text[0] = '\0';
  fclose(file);
  return fact;
}

// The number of a core's folder for its data cache of a level, or -1.
static int index_of(int core, int level) {
  for (int index = 0;; ++index) {
    const int its_level = atoi(fact_of(core, index, "level").text);
    if (its_level == 0) return -1;
    const bool holds_data = strcmp(fact_of(core, index, "type").text, "Instruction\n") != 0;
    if (its_level == level && holds_data) return index;
  }
}

static int larger_first(const void* first, const void* second) {
  return *(const int*)second - *(const int*)first;
}

size_t cache_bytes(int level, int threads) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 0;
  // A cache is listed under the first of the cores that share it.
  int kibibytes[CPU_SETSIZE] = {0};
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const int index = CPU_ISSET(core, &allowed) ? index_of(core, level) : -1;
    if (index < 0) continue;
    const int first_core = atoi(fact_of(core, index, "shared_cpu_list").text);
    kibibytes[first_core % CPU_SETSIZE] = atoi(fact_of(core, index, "size").text);
  }
  qsort(kibibytes, CPU_SETSIZE, sizeof kibibytes[0], larger_first);
  size_t bytes = 0;
  for (int i = 0; i < threads && i < CPU_SETSIZE; ++i) bytes += (size_t)kibibytes[i] << 10;
  return bytes;
}
