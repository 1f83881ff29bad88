#include "framework/backend/qemu.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>

#include "framework/backend/child_process.h"
#include "framework/backend/installation.h"
#include "framework/backend/machine.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string answer_of(std::vector<std::string> words) {
  ChildProcess process({.words = std::move(words)});
  std::string answer;
  try {
    for (char text[4096];;) {
      answer.append(text, process.read_some(std::as_writable_bytes(std::span(text))));
    }
  } catch (const protocol::Closed&) {
    return answer;
  }
}

bool has_word(const std::string& text, std::string_view wanted) {
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (word == wanted) return true;
  }
  return false;
}

// Nothing for a program that does not answer as QEMU does: "qemu-aarch64 version 7.2.22 (...".
std::optional<Qemu> qemu_at(const std::string& path) {
  QemuVersion version;
  std::istringstream answer(answer_of({path, "--version"}));
  std::string name, label;
  char dot = '\0';
  answer >> name >> label >> version.major >> dot >> version.minor >> dot >> version.patch;
  if (!answer || !name.starts_with("qemu")) return std::nullopt;
  return Qemu{.path = path, .version = version};
}

std::vector<Qemu> find_qemus(const std::string& architecture) {
  const char* const chosen = std::getenv("ASSAY_QEMU");
  if (architecture == arm_architecture && chosen != nullptr && *chosen != '\0') {
    const std::optional<Qemu> qemu = with_context("ASSAY_QEMU", [&] { return qemu_at(chosen); });
    if (!qemu) refuse("ASSAY_QEMU: {} is no QEMU", chosen);
    return {*qemu};
  }
  std::vector<Qemu> found;
  std::set<std::string> seen;
  // Debian has the first two names, and conda-forge the third.
  for (const std::string& name : {"qemu-" + architecture, "qemu-" + architecture + "-static",
                                  "qemu-execve-" + architecture}) {
    const std::string path = find_program(name);
    if (path.empty() || !seen.insert(absolute_path(path)).second) continue;
    if (const std::optional<Qemu> qemu = qemu_at(path)) found.push_back(*qemu);
  }
  std::ranges::stable_sort(found, std::greater{}, &Qemu::version);
  return found;
}

}  // namespace

std::string Qemu::title() const {
  return fmt::format("QEMU {}.{}.{}", version.major, version.minor, version.patch);
}

bool Qemu::has_model(std::string_view model) const {
  return has_word(answer_of({path, "-cpu", "help"}), model);
}

bool Qemu::takes_plugins() const { return has_word(answer_of({path, "-h"}), "-plugin"); }

const std::vector<Qemu>& installed_qemus(const std::string& architecture) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<Qemu>> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(architecture)) known.emplace(architecture, find_qemus(architecture));
  return known.at(architecture);
}

}  // namespace assay
