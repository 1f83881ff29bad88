#include "framework/worker/targets/oclgrind.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "framework/worker/stop.h"

namespace assay::worker {

void recognise_oclgrind(protocol::Device& device) {
  if (!device.name.starts_with("Oclgrind")) return;
  device.kind = "emulated";
  device.sanitizer = "Oclgrind";
}

OclgrindLog::OclgrindLog() : descriptor_(memfd_create("oclgrind-log", MFD_CLOEXEC)) {
  if (descriptor_ < 0) fail("cannot create a log for Oclgrind");
  setenv("OCLGRIND_LOG", ("/proc/self/fd/" + std::to_string(descriptor_)).c_str(), 1);
}

void OclgrindLog::check() const {
  std::string log(2048, '\0');
  const ssize_t size = pread(descriptor_, log.data(), log.size(), 0);
  if (size <= 0) return;
  log.resize(static_cast<size_t>(size));
  log.erase(0, log.find_first_not_of('\n'));
  std::string finding = "Oclgrind: ";
  for (const char letter : log.substr(0, log.find("\n\n"))) {
    finding += letter == '\t' ? std::string("  ") : std::string(1, letter);
  }
  finding.erase(finding.find_last_not_of(" \n") + 1);
  // It falls silent after its limit of findings, so this worker is replaced.
  throw Stop{{.ending = protocol::Ending::failed, .message = finding, .needs_replacing = true}};
}

}  // namespace assay::worker
