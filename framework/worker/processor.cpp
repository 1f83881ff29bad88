#include "framework/worker/processor.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace assay::worker {
namespace {

// Whatever the system does not say is empty or 0, as much is of a core that is switched off.
struct Core {
  int number = 0;
  std::string model_name = {};
  std::string arm_part = {};  // "implementer 0x41 part 0xd05"
  std::string pmu = {};
  uint64_t capacity = 0;  // the scheduler's measure of speed
  uint64_t most_kilohertz = 0;
};

using PmuCores = std::map<std::string, CoreSet>;  // by the PMU's folder

std::string folder_of(const std::string& root, int core) {
  return root + "/sys/devices/system/cpu/cpu" + std::to_string(core);
}

// Only the PMUs of cores have a file of this name.
PmuCores read_pmu_cores(const std::string& root) {
  const std::string sources = root + "/sys/bus/event_source/devices/";
  PmuCores pmus;
  for (const std::string& name : names_in_folder(sources)) {
    CoreSet cores = cores_in_file(sources + name + "/cpus");
    if (!cores.empty()) pmus[sources + name] = std::move(cores);
  }
  return pmus;
}

std::map<int, Core> cores_in_cpuinfo(std::string_view cpuinfo) {
  constexpr std::string_view heading = "processor\t";
  std::map<int, Core> cores;
  for (size_t start = cpuinfo.find(heading); start != std::string_view::npos;) {
    const size_t next = cpuinfo.find(heading, start + 1);
    const std::string_view lines = cpuinfo.substr(start, next - start);
    Core core{.number = std::atoi(cpuinfo_field(lines, heading).c_str()),
              .model_name = cpuinfo_field(lines, "model name")};
    if (const std::string part = cpuinfo_field(lines, "CPU part"); !part.empty()) {
      core.arm_part = "implementer " + cpuinfo_field(lines, "CPU implementer") + " part " + part;
    }
    cores[core.number] = core;
    start = next;
  }
  return cores;
}

std::string arm_part_in_midr(const std::string& core_folder) {
  const auto midr =
      static_cast<uint32_t>(number_in_file(core_folder + "/regs/identification/midr_el1"));
  if (midr == 0) return {};
  const uint32_t implementer = midr >> 24;
  const uint32_t part = midr >> 4 & 0xfff;
  char text[32];
  std::snprintf(text, sizeof text, "implementer 0x%02x part 0x%03x", implementer, part);
  return text;
}

std::vector<Core> read_cores(const std::string& root, const PmuCores& pmus, CoreSet numbers) {
  std::map<int, Core> described = cores_in_cpuinfo(text_of_file(root + "/proc/cpuinfo"));
  for (const auto& [number, core] : described) numbers.insert(number);
  numbers.merge(cores_in_file(root + "/sys/devices/system/cpu/present"));
  std::vector<Core> cores;
  for (const int number : numbers) {
    const std::string folder = folder_of(root, number);
    Core& core = cores.emplace_back(described[number]);
    core.number = number;
    const bool is_described = !core.model_name.empty() || !core.arm_part.empty();
    if (!is_described) core.arm_part = arm_part_in_midr(folder);
    core.capacity = number_in_file(folder + "/cpu_capacity");
    core.most_kilohertz = number_in_file(folder + "/cpufreq/cpuinfo_max_freq");
    for (const auto& [pmu, its_cores] : pmus) {
      if (its_cores.contains(number)) core.pmu = pmu;
    }
  }
  return cores;
}

bool differ(const std::string& one, const std::string& other) {
  return !one.empty() && !other.empty() && one != other;
}

// Cores of one design may be sold with speeds that are a few percent apart.
bool differ(uint64_t one, uint64_t other) {
  const auto [slower, faster] = std::minmax(one, other);
  return slower > 0 && slower < faster - faster / 10;
}

bool are_alike(const Core& one, const Core& other) {
  return !differ(one.model_name, other.model_name) && !differ(one.arm_part, other.arm_part) &&
         !differ(one.pmu, other.pmu) && !differ(one.capacity, other.capacity) &&
         !differ(one.most_kilohertz, other.most_kilohertz);
}

// Arm's own little cores, for a system that gives no capacities: their clocks may be as fast.
bool is_in_order(const Core& core) {
  constexpr std::string_view parts[] = {"0xd03", "0xd04", "0xd05", "0xd46", "0xd80"};
  const auto is_its_part = [&](std::string_view part) {
    return core.arm_part.starts_with("implementer 0x41") && core.arm_part.ends_with(part);
  };
  return std::ranges::any_of(parts, is_its_part);
}

// A class, with all that is known of any of its cores.
struct Group {
  Core typical;
  CoreSet cores = {};

  void add(const Core& core) {
    cores.insert(core.number);
    if (typical.model_name.empty()) typical.model_name = core.model_name;
    if (typical.arm_part.empty()) typical.arm_part = core.arm_part;
    if (typical.pmu.empty()) typical.pmu = core.pmu;
    typical.capacity = std::max(typical.capacity, core.capacity);
    typical.most_kilohertz = std::max(typical.most_kilohertz, core.most_kilohertz);
  }
  auto speed() const {
    return std::tuple(typical.capacity, !is_in_order(typical), typical.most_kilohertz);
  }
};

// The fastest first.
std::vector<Group> groups_of(const std::vector<Core>& cores) {
  std::vector<Group> groups;
  for (const Core& core : cores) {
    const auto would_fit = [&](const Group& group) { return are_alike(group.typical, core); };
    const auto group = std::ranges::find_if(groups, would_fit);
    if (group == groups.end()) {
      groups.push_back({.typical = core, .cores = {core.number}});
    } else {
      group->add(core);
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::speed);
  return groups;
}

std::string model_of(const Core& core, const std::string& architecture) {
  if (!core.model_name.empty()) return core.model_name;
  return core.arm_part.empty() ? architecture : architecture + " " + core.arm_part;
}

std::string size_word(size_t rank, size_t class_count) {
  if (class_count == 1) return {};
  if (rank == 0) return "big";
  if (rank == class_count - 1) return "little";
  return class_count == 3 ? "middle" : "middle-" + std::to_string(rank);
}

uint64_t last_level_cache_bytes(const std::string& core_folder) {
  uint64_t kibibytes = 0;
  for (const char index : {'0', '1', '2', '3', '4'}) {
    kibibytes = std::max(kibibytes, number_in_file(core_folder + "/cache/index" + index + "/size"));
  }
  return kibibytes << 10;
}

// By the PMU's own number for it, since only recent kernels can direct a generic event to a PMU.
PerfEvent event_on(const std::string& pmu, std::initializer_list<const char*> names,
                   uint64_t generic_event) {
  const uint64_t type = number_in_file(pmu + "/type");
  for (const char* name : names) {
    const std::string terms = text_of_file(pmu + "/events/" + name);
    unsigned number = 0;
    if (std::sscanf(terms.c_str(), "event=%x", &number) == 1) {
      return {.type = static_cast<uint32_t>(type), .config = number};
    }
  }
  return {.type = PERF_TYPE_HARDWARE, .config = type << 32 | generic_event};
}

std::vector<Pmu> read_pmus(const PmuCores& pmu_cores, const CoreSet& allowed) {
  if (pmu_cores.size() <= 1) {
    return {{.cycles = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES},
             .instructions = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS}}};
  }
  std::vector<Pmu> pmus;
  for (const auto& [pmu, cores] : pmu_cores) {
    if (std::ranges::find_first_of(cores, allowed) == cores.end()) continue;
    pmus.push_back({.cycles = event_on(pmu, {"cpu_cycles", "cpu-cycles"}, PERF_COUNT_HW_CPU_CYCLES),
                    .instructions = event_on(pmu, {"inst_retired", "instructions"},
                                             PERF_COUNT_HW_INSTRUCTIONS)});
  }
  return pmus;
}

}  // namespace

std::string Processor::with_cores(const std::string& name) const {
  if (classes.front().size.empty()) return name;
  std::string sizes;
  for (const CoreClass& each : classes) {
    if (!sizes.empty()) sizes += " + ";
    if (classes.size() > 1) sizes += std::to_string(each.cores.size()) + " ";
    sizes += each.size;
  }
  return name + " (" + sizes + " cores)";
}

uint64_t Processor::cache_bytes() const {
  return std::ranges::max(classes, {}, &CoreClass::cache_bytes).cache_bytes;
}

CoreSet Processor::cores_for(size_t threads) const {
  CoreSet cores;
  for (const CoreClass& each : classes) {
    if (cores.size() < threads) cores.insert(each.cores.begin(), each.cores.end());
  }
  return cores;
}

Processor read_processor(const std::string& root, const std::string& architecture,
                         const CoreSet& allowed) {
  const PmuCores pmu_cores = read_pmu_cores(root);
  const std::vector<Core> cores = read_cores(root, pmu_cores, allowed);
  const std::vector<Group> groups = groups_of(cores);
  Processor processor{.first_model = architecture, .pmus = read_pmus(pmu_cores, allowed)};
  for (const Core& core : cores) {
    if (processor.first_model == architecture) processor.first_model = model_of(core, architecture);
  }
  for (size_t rank = 0; rank < groups.size(); ++rank) {
    CoreSet usable = groups[rank].cores;
    std::erase_if(usable, [&](int core) { return !allowed.contains(core); });
    if (usable.empty()) {
      processor.has_other_classes = true;
      continue;
    }
    processor.classes.push_back(
        {.model = model_of(groups[rank].typical, architecture),
         .size = size_word(rank, groups.size()),
         .cores = usable,
         .cache_bytes = last_level_cache_bytes(folder_of(root, *usable.begin()))});
  }
  return processor;
}

}  // namespace assay::worker
