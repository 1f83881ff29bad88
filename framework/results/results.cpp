#include "framework/results/results.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <memory>

#include "framework/support/text.h"

namespace assay {
namespace {

std::string utc_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
  return text.data();
}

std::string cpuinfo_field(std::string_view name) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(name) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

std::string host_cpu() {
  if (std::string model = cpuinfo_field("model name"); !model.empty()) return model;
  utsname system{};
  uname(&system);
  // Arm kernels give numbers in place of a name.
  const std::string part = cpuinfo_field("CPU part");
  if (part.empty()) return system.machine;
  return fmt::format("{} {}:{}", system.machine, cpuinfo_field("CPU implementer"), part);
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array names{"pass", "fail", "crash", "timeout", "unsupported"};
  return names.at(static_cast<size_t>(status));
}

std::string identity(const Result& result) {
  std::string text;
  for (const std::string_view word : split(result.case_line, ' ')) {
    if (!word.starts_with("seed=")) text.append(word).append(" ");
  }
  if (result.accuracy) text += "accuracy";  // a benchmark may have the same line
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", text, result.backend, result.kernel,
                     result.device, result.cpu, result.threads, result.cold);
}

bool CaseResults::passed() const {
  const auto is_pass = [](const Result& result) { return result.status == Status::pass; };
  return !results.empty() && std::ranges::all_of(results, is_pass) && !vacuous();
}

bool CaseResults::vacuous() const {
  return !results.empty() && std::ranges::all_of(results, is_vacuous);
}

bool CaseResults::declined() const {
  return results.size() == 1 && results.front().status == Status::unsupported;
}

void add_note(Result& result, const std::string& note) {
  if (!result.note.empty()) result.note += "; ";
  result.note += note;
}

void add_device(RunContext& context, const DeviceInfo& device) {
  const auto known = std::ranges::find(context.devices, device.name, &DeviceInfo::name);
  if (known == context.devices.end()) {
    context.devices.push_back(device);
  } else if (device.bytes_per_second > 0 || known->bytes_per_second == 0) {
    *known = device;
  }
}

std::string working_commit() {
  const std::unique_ptr<FILE, int (*)(FILE*)> git(
      popen("git rev-parse --verify --quiet HEAD 2>/dev/null", "re"), pclose);
  std::array<char, 80> line{};
  if (!git || std::fgets(line.data(), line.size(), git.get()) == nullptr) return {};
  const std::string_view commit = line.data();
  return std::string(commit.substr(0, commit.find('\n')));
}

RunContext current_context(std::string command) {
  RunContext context;
  context.version = ASSAY_VERSION;
  context.command = std::move(command);
  context.date = utc_date();
  context.cpu = host_cpu();
  context.compiler = ASSAY_COMPILER;
  return context;
}

}  // namespace assay
