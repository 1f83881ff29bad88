#include "framework/backend/sanitizer.h"

#include <algorithm>
#include <array>

#include "framework/backend/compute_sanitizer.h"
#include "framework/backend/oclgrind.h"

namespace assay {
namespace {

constexpr std::array sanitizers = {oclgrind::sanitizer, compute_sanitizer::memcheck};

const Sanitizer* find_by(std::string_view Sanitizer::* field, std::string_view value) {
  const auto* const found = std::ranges::find(sanitizers, value, field);
  return found == sanitizers.end() ? nullptr : found;
}

}  // namespace

const Sanitizer* sanitizer_for_target(std::string_view target) {
  return find_by(&Sanitizer::target, target);
}

const Sanitizer* sanitizer_named(std::string_view name) { return find_by(&Sanitizer::name, name); }

}  // namespace assay
