#include "validation/fuzzing/guidance.h"

#include <fmt/core.h>

#include "framework/backend/emulator.h"

namespace assay {
namespace {

std::string title_of(const Backend& backend) {
  if (!backend.machine.has_emulated_core()) return backend.name;
  return fmt::format("{} ({}, emulated)", backend.name, backend.machine.core);
}

std::string why_unguided(const Backend& backend) {
  const Machine& machine = backend.machine;
  if (machine.has_emulated_core() && !machine.traces_blocks) {
    return fmt::format("{} takes no plugins; {}", machine.emulator->title(), how_to_get_qemu);
  }
  const std::string remedy = "build the plugin with -fsanitize-coverage=trace-pc,trace-cmp";
  if (!backend.device) return remedy;
  return "a device's code cannot be traced; for the host's code, " + remedy;
}

}  // namespace

void Guidance::add(const Backend& backend, std::span<const protocol::Trace> traces) {
  Reached& reached = reached_[&backend];
  for (const protocol::Trace& trace : traces) {
    reached.has_traces = true;
    reached.blocks.insert(trace.blocks.begin(), trace.blocks.end());
    if (!trace.comparisons.empty()) reached.has_comparisons = true;
  }
}

std::vector<std::string> Guidance::sentences(std::span<const Backend> backends) const {
  std::vector<std::string> sentences;
  for (const Backend& backend : backends) {
    if (!reached_.contains(&backend)) continue;
    const Reached& reached = reached_.at(&backend);
    std::string how;
    if (!reached.has_traces) {
      how = "not guided: no case left its worker alive";
    } else if (!reached.blocks.empty()) {
      how = fmt::format("guided by {}; {} blocks reached",
                        reached.has_comparisons ? "blocks and comparisons" : "blocks",
                        reached.blocks.size());
    } else if (reached.has_comparisons) {
      how = "guided by comparisons alone; add trace-pc to -fsanitize-coverage for its blocks";
    } else {
      how = "not guided: " + why_unguided(backend);
    }
    sentences.push_back(fmt::format("Fuzzing of {} was {}", title_of(backend), how));
  }
  return sentences;
}

}  // namespace assay
