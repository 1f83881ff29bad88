// Cases to and from their one line of text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "framework/case/case.h"
#include "framework/op/catalogue.h"

namespace assay {

inline constexpr int max_rank = 8;
inline constexpr uint64_t default_max_memory = uint64_t{8} << 30;

struct LineContext {
  const Catalogue& catalogue;
  std::string folder = {};  // that .npy paths are relative to
  uint64_t max_memory = default_max_memory;
};

// Gives nothing for a blank line or a comment. Throws InputError with the cause; the caller adds
// where the line came from.
std::optional<Case> parse_case(std::string_view line, const LineContext& context);

// The spelling that identifies a case in results: no seed or labels, and long values as a digest.
std::string canonical_line(const Case& test_case);
// A line that parses back to the same case, with its values, seed and labels.
std::string complete_line(const Case& test_case);

// Whether a canonical line has a digest in place of values.
bool has_digest(std::string_view line);
// Tells cases apart, by the canonical line and the case's own seed.
uint64_t case_hash(std::string_view canonical, std::optional<uint64_t> seed);
// "neon_f32_0123456789": an identifier that is the same in every run.
std::string test_name(std::string_view prefix, const Case& test_case, uint64_t hash);

// "1,1", "true" or "linear"
std::string param_text(const Param& param, const ParamValue& value);
// "qasymm8@0.5,1"
std::string element_text(const TensorType& type);
// "qasymm8@0.5,1:3x4"
std::string type_text(const TensorType& type);
// "1,2.5,nan": stored values, each of which parses back to the same bits.
std::string values_text(const Tensor& tensor);

}  // namespace assay
