#include "framework/worker/hello.h"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>

#include "framework/worker/affinity.h"
#include "framework/worker/arm_features.h"
#include "framework/worker/target_table.h"

namespace assay::worker {
namespace {

// Every Arm kernel has this call, and QEMU passes it on to none.
bool lacks_robust_futexes() {
  void* list = nullptr;
  size_t size = 0;
  return syscall(SYS_get_robust_list, 0, &list, &size) != 0 && errno == ENOSYS;
}

bool runs_in_qemu() {
  // It shows an Arm guest its x86 host's file, or for its fullest core an implementer of no chip.
  const std::string cpuinfo = text_of_file("/proc/cpuinfo");
  if (!cpuinfo_field(cpuinfo, "vendor_id").empty()) return true;
  if (cpuinfo_field(cpuinfo, "CPU implementer") == "0x00") return true;
  // It makes /proc/self/exe name the guest, but leaves the thread's link naming the real program.
  std::error_code no_proc;
  const std::string program =
      std::filesystem::read_symlink("/proc/thread-self/exe", no_proc).filename();
  return no_proc ? lacks_robust_futexes() : program.starts_with("qemu-");
}

}  // namespace

protocol::Hello make_hello() {
  utsname system = {};
  uname(&system);
  const Processor& processor = own_processor();
  protocol::Hello hello{.architecture = system.machine,
                        .cpu = processor.with_cores(processor.classes.front().model),
                        .system = std::string(system.sysname) + " " + system.release,
                        .cache_bytes = processor.cache_bytes(),
                        .features = arm_features(),
                        .sve_bits = sve_vector_bits(),
                        .sme_bits = sme_vector_bits(),
                        .classless_cpu = processor.first_model};
  hello.emulated = hello.architecture == "aarch64" && runs_in_qemu();
  for (const TargetType& type : target_types()) hello.targets.push_back(type.traits);
  return hello;
}

}  // namespace assay::worker
