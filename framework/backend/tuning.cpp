#include "framework/backend/tuning.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "framework/support/text.h"

namespace assay {
namespace {

std::string key_of(const std::string& device, const Backend& backend, const KernelInfo& kernel,
                   const Case& test_case) {
  return fmt::format("{} | {}/{} | {}", device, backend.name, kernel.name, shape_class(test_case));
}

}  // namespace

std::string shape_class(const Case& test_case) {
  std::vector<std::string> words;
  for (const TensorType& type : test_case.signature.inputs) {
    std::vector<std::string> sizes;
    for (const int64_t size : type.shape) {
      sizes.push_back(
          fmt::format("{}{}", std::bit_floor(static_cast<uint64_t>(size)), size > 1 ? "+" : ""));
    }
    words.push_back(fmt::format("{}:{}", name_of(type.dtype), fmt::join(sizes, "x")));
  }
  const std::vector<Param>& schema = test_case.op->params;
  for (size_t i = 0; i < schema.size(); ++i) {
    if (schema[i].kind == Param::Kind::real) continue;
    const ParamValue& value = test_case.signature.params.values[i];
    words.push_back(fmt::format("{}={}{}", value.name, value.word, fmt::join(value.integers, ",")));
  }
  return fmt::to_string(fmt::join(words, " "));
}

Tuning default_tuning(const KernelInfo& kernel) {
  Tuning tuning;
  for (const TunableInfo& tunable : kernel.tunables) tuning.push_back(tunable.values.at(0));
  return tuning;
}

NamedTuning named_tuning(const KernelInfo& kernel, const Tuning& tuning) {
  NamedTuning named;
  for (size_t i = 0; i < tuning.size(); ++i) named[kernel.tunables[i].name] = tuning[i];
  return named;
}

std::optional<Tuning> offered_tuning(const KernelInfo& kernel, const NamedTuning& named) {
  Tuning tuning = default_tuning(kernel);
  for (const auto& [name, value] : named) {
    const auto tunable = std::ranges::find(kernel.tunables, name, &TunableInfo::name);
    if (tunable == kernel.tunables.end() || std::ranges::count(tunable->values, value) == 0) {
      return std::nullopt;
    }
    tuning[tunable - kernel.tunables.begin()] = value;
  }
  return tuning;
}

Tuning tuning_or_defaults(const KernelInfo& kernel, const NamedTuning& named) {
  if (named.empty()) return {};
  return offered_tuning(kernel, named).value_or(Tuning());
}

NamedTuning parse_tuning(std::string text) {
  if (lower_case(text) == "defaults") return {};
  std::ranges::replace(text, ' ', ',');
  NamedTuning named;
  for (const std::string_view word : split(text, ',')) {
    if (word.empty()) continue;
    const size_t equals = word.rfind('=');
    if (equals == std::string_view::npos) refuse("'{}' is not NAME=VALUE", excerpt(word));
    named[std::string(word.substr(0, equals))] = parse_integer(word.substr(equals + 1));
  }
  return named;
}

std::string tuning_text(const NamedTuning& tuning) {
  std::vector<std::string> words;
  for (const auto& [name, value] : tuning) words.push_back(fmt::format("{}={}", name, value));
  return fmt::to_string(fmt::join(words, " "));
}

Tuning TuningCache::find(const Backend& backend, const KernelInfo& kernel,
                         const Case& test_case) const {
  if (kernel.tunables.empty() || cache_.empty()) return {};
  const DeviceInfo& device = backend.hardware();
  std::string_view line = cache_.find(key_of(device.name, backend, kernel, test_case));
  // A line that names no class of cores holds for all of them.
  if (line.empty() && device.kind == "cpu") {
    line = cache_.find(key_of(device.classless_name, backend, kernel, test_case));
  }
  const std::string kept = fmt::format(" {} ", line);
  Tuning tuning;
  for (const TunableInfo& tunable : kernel.tunables) {
    const auto value = std::ranges::find_if(tunable.values, [&](int64_t each) {
      return kept.find(fmt::format(" {}={} ", tunable.name, each)) != std::string::npos;
    });
    if (value == tunable.values.end()) return {};
    tuning.push_back(*value);
  }
  return tuning;
}

void TuningCache::store(const Backend& backend, const KernelInfo& kernel, const Case& test_case,
                        const Tuning& tuning) {
  cache_.store(key_of(backend.hardware().name, backend, kernel, test_case),
               tuning_text(named_tuning(kernel, tuning)));
}

}  // namespace assay
