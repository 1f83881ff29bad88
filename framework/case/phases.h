// A language model runs on a prompt, and then on one token at a time. A list of its layers may
// hold both phases, which are told apart by how the layers' names begin, and never added up.
#pragma once

#include <string_view>

namespace assay {

inline constexpr std::string_view prompt_phase = "prefill.";
inline constexpr std::string_view token_phase = "decode.";

// One of those, or nothing.
constexpr std::string_view phase_of(std::string_view layer_name) {
  if (layer_name.starts_with(prompt_phase)) return prompt_phase;
  return layer_name.starts_with(token_phase) ? token_phase : std::string_view();
}

// "prefill" or "decode"
constexpr std::string_view phase_name(std::string_view phase) {
  return phase.substr(0, phase.find('.'));
}

}  // namespace assay
