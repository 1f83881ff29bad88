#include <assay/params.h>

#include <cmath>
#include <stdexcept>

namespace assay {
namespace {

template <typename ParamValues>
auto& named(ParamValues& values, std::string_view name) {
  for (auto& value : values) {
    if (value.name == name) return value;
  }
  throw std::logic_error("the op has no parameter " + std::string(name));
}

int64_t saturated(double real) {
  if (std::isnan(real)) return 0;
  if (std::abs(real) >= 0x1p63) return real > 0 ? INT64_MAX : INT64_MIN;
  return static_cast<int64_t>(real);
}

}  // namespace

const std::vector<int64_t>& Params::integers(std::string_view name) const {
  return named(values, name).integers;
}

const std::vector<double>& Params::reals(std::string_view name) const {
  return named(values, name).reals;
}

const std::string& Params::word(std::string_view name) const { return named(values, name).word; }

void Params::set_integers(std::string_view name, std::vector<int64_t> integers) {
  ParamValue& value = named(values, name);
  value.reals.assign(integers.begin(), integers.end());
  value.integers = std::move(integers);
}

void Params::set_reals(std::string_view name, std::vector<double> reals) {
  ParamValue& value = named(values, name);
  value.integers.clear();
  for (const double real : reals) value.integers.push_back(saturated(real));
  value.reals = std::move(reals);
}

}  // namespace assay
