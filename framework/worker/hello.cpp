#include "framework/worker/hello.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "framework/worker/arm_features.h"
#include "framework/worker/target_table.h"

namespace assay::worker {
namespace {

std::string start_of_file(const std::string& path) {
  std::string text(4096, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  text.resize(std::max<ssize_t>(read(file, text.data(), text.size()), 0));
  close(file);
  return text;
}

std::string field(const std::string& cpuinfo, const char* name) {
  const size_t start = cpuinfo.find(": ", cpuinfo.find(name));
  if (start == std::string::npos) return {};
  return cpuinfo.substr(start + 2, cpuinfo.find('\n', start) - start - 2);
}

uint64_t last_level_cache_bytes() {
  uint64_t largest = 0;
  for (const char index : {'0', '1', '2', '3', '4'}) {
    const std::string kibibytes =
        start_of_file(std::string("/sys/devices/system/cpu/cpu0/cache/index") + index + "/size");
    largest = std::max<uint64_t>(largest, std::strtoull(kibibytes.c_str(), nullptr, 10) << 10);
  }
  return largest;
}

bool runs_in_qemu(const std::string& cpuinfo) {
  // It shows an Arm guest its x86 host's file, or for its fullest core an implementer of no chip.
  if (!field(cpuinfo, "vendor_id").empty() || field(cpuinfo, "CPU implementer") == "0x00")
    return true;
  // It makes /proc/self/exe name the guest, but leaves the thread's link naming the real program.
  std::error_code no_proc;
  const std::string program =
      std::filesystem::read_symlink("/proc/thread-self/exe", no_proc).filename();
  return program.starts_with("qemu-");
}

}  // namespace

protocol::Hello make_hello() {
  utsname system = {};
  uname(&system);
  const std::string cpuinfo = start_of_file("/proc/cpuinfo");
  protocol::Hello hello{.architecture = system.machine,
                        .cpu = field(cpuinfo, "model name"),
                        .system = std::string(system.sysname) + " " + system.release,
                        .cache_bytes = last_level_cache_bytes(),
                        .features = arm_features(),
                        .sve_bits = sve_vector_bits(),
                        .sme_bits = sme_vector_bits()};
  if (hello.cpu.empty()) {
    hello.cpu = hello.architecture + " implementer " + field(cpuinfo, "CPU implementer") +
                " part " + field(cpuinfo, "CPU part");
  }
  hello.emulated = hello.architecture == "aarch64" && runs_in_qemu(cpuinfo);
  for (const TargetType& type : target_types()) hello.targets.push_back(type.traits);
  return hello;
}

}  // namespace assay::worker
