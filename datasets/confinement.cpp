#include "datasets/confinement.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "framework/tensor/float_rounding.h"

namespace assay {
namespace {

// The least value of a float dtype that is not below the limit.
double float_from(double limit, DType dtype) {
  const FloatFormat format = float_format(dtype);
  if (limit == -HUGE_VAL) return round_to(dtype, limit);
  limit = std::max(limit, -format.max);
  limit = round_to(DType::f32, limit);
  if (limit > format.max) return HUGE_VAL;
  const double nearest = round_to(dtype, limit);
  if (nearest >= limit) return nearest;
  return round_to(dtype, nearest + 1.25 * half_ulp(format, nearest));
}

double clamped(double value, const ValueRange& domain) {
  return std::clamp(value, domain.low, domain.high);
}

// Of the finite values. Empty if there are none.
ValueRange range_of(const Tensor& tensor) {
  ValueRange range{HUGE_VAL, -HUGE_VAL};
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.real(i);
    if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range;
}

// The part of a finite domain that stands in for values up to this size.
ValueRange window_for(double size, const ValueRange& domain) {
  const ValueRange common{std::max(domain.low, -size), std::min(domain.high, size)};
  if (common.low < common.high) return common;
  const double near_end = std::abs(clamped(0, domain));
  // A domain of one scale is filled whole. In a vast one, ordinary values would never occur.
  const double scale = std::max({size, near_end, 1.0});
  const bool is_vast = std::max(-domain.low, domain.high) > 1024 * scale;
  if (!is_vast) return domain;
  const double reach = near_end + 2 * scale;
  return {std::max(domain.low, -reach), std::min(domain.high, reach)};
}

double linear_draw(const ValueRange& domain, Random& random) {
  return random.real(domain.low, domain.high);
}

// Each binade is as likely. Those near 0 are left to the values that were inside.
double logarithmic_draw(const ValueRange& domain, Random& random) {
  const double towards = linear_draw(domain, random) < 0 ? -1 : 1;
  const double largest = towards < 0 ? -domain.low : domain.high;
  if (largest == 0) return 0;
  const double near_end = std::abs(clamped(0, domain));
  const int top = std::ilogb(largest);
  const int64_t exponent = random.integer(near_end > 0 ? std::ilogb(near_end) : top - 24, top);
  return towards * std::ldexp(random.real(1, 2), static_cast<int>(exponent));
}

// The replacements in one tensor. It uses only exactly rounded operations, as the patterns do.
class Replacements {
 public:
  Replacements(const Tensor& tensor, const ValueRange& storable, Fill fill)
      : fill_(fill), domain_(storable), range_(range_of(tensor)) {
    const double max = is_float(tensor.dtype()) ? float_format(tensor.dtype()).max : HUGE_VAL;
    finite_ = {std::clamp(domain_.low, -max, max), std::clamp(domain_.high, -max, max)};
    const bool spans_all =
        fill == Fill::sweep || fill == Fill::extremes || fill == Fill::every_value;
    window_ = spans_all ? finite_ : window_for(std::max(-range_.low, range_.high), finite_);
  }

  const ValueRange& window() const { return window_; }

  double of(double value, Random& random) const {
    if (std::isnan(value)) return random.one_in(2) ? domain_.low : domain_.high;
    if (std::isinf(value) || fill_ == Fill::maximum) return clamped(value, domain_);
    if (fill_ == Fill::extremes)
      return random.one_in(2) ? end(random) : near_end(end(random), random);
    if (fill_ == Fill::sweep || fill_ == Fill::every_value) return swept(random);
    if (domain_.contains(-value)) return -value;
    return in_place_of(value, random);
  }

  // Onto the window, in the same order.
  double squeezed(double value) const {
    const double width = range_.high - range_.low;
    const double share = width > 0 ? (value - range_.low) / width : 0;
    return window_.low + share * (window_.high - window_.low);
  }

 private:
  double end(Random& random) const { return random.one_in(2) ? finite_.low : finite_.high; }

  double near_end(double end, Random& random) const {
    const double reach = std::min(std::max(std::abs(end), 1.0), finite_.high - finite_.low) / 32;
    return end + (end == finite_.low ? 1 : -1) * random.real(0, reach);
  }

  double swept(Random& random) const {
    if (random.one_in(8)) return near_end(end(random), random);
    return random.one_in(2) ? linear_draw(finite_, random) : logarithmic_draw(finite_, random);
  }

  double in_place_of(double value, Random& random) const {
    switch (fill_) {
      case Fill::offset:
      case Fill::negative:
      case Fill::outliers:
      case Fill::dominant: {
        // These are far out on purpose. Small ones are the background to such.
        const bool is_far_out = std::abs(value) > std::abs(clamped(value, finite_));
        if (is_far_out) return near_end(clamped(value, finite_), random);
        return linear_draw(window_for(1, finite_), random);
      }
      case Fill::ties: {
        Random of_value(std::bit_cast<uint64_t>(value));
        return linear_draw(window_, of_value);
      }
      case Fill::exact:
      case Fill::signs:
        return on_grid(linear_draw(window_, random), 1);
      case Fill::halves:
        return on_grid(linear_draw(window_, random), 0.5);
      default:
        return linear_draw(window_, random);
    }
  }

  double on_grid(double value, double step) const {
    const ValueRange steps{std::ceil(finite_.low / step), std::floor(finite_.high / step)};
    return steps.low >= steps.high ? value : step * clamped(std::rint(value / step), steps);
  }

  Fill fill_;
  ValueRange domain_;
  ValueRange range_;  // of the tensor
  ValueRange finite_;
  ValueRange window_;
};

// storable_domain for each element, worked out once unless the channels differ.
class StorableDomains {
 public:
  StorableDomains(const ValueRange& domain, const TensorType& type)
      : domain_(domain), type_(type), first_(storable_domain(domain, type)) {}

  ValueRange at(int64_t index) const {
    return type_.quantization.per_channel() ? storable_domain(domain_, type_, index) : first_;
  }

 private:
  const ValueRange& domain_;
  const TensorType& type_;
  ValueRange first_;
};

}  // namespace

ValueRange storable_domain(const ValueRange& domain, const TensorType& type, int64_t index) {
  if (is_float(type.dtype)) {
    // Adding 0 makes +0 of both zeros.
    return {float_from(domain.low, type.dtype) + 0.0, -float_from(-domain.high, type.dtype) + 0.0};
  }
  const double scale = type.scale_at(index);
  const double zero_point = type.zero_point_at(index);
  const IntegerRange range = integer_range(type.dtype);
  return {
      scale * std::max(std::ceil(domain.low / scale), static_cast<double>(range.min) - zero_point),
      scale *
          std::min(std::floor(domain.high / scale), static_cast<double>(range.max) - zero_point)};
}

void confine(Tensor& tensor, const ValueRange& domain, Fill fill, Random& random) {
  if (tensor.size() == 0) return;
  const StorableDomains storable(domain, tensor.type());
  std::vector<int64_t> outside;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!storable.at(i).contains(tensor.real(i))) outside.push_back(i);
  }
  if (outside.empty()) return;

  const Replacements replacements(tensor, storable.at(0), fill);
  const auto set = [&](int64_t i, double value) {
    tensor.set_real(i, clamped(value, storable.at(i)));
  };
  if (fill == Fill::trend) {
    for (int64_t i = 0; i < tensor.size(); ++i) set(i, replacements.squeezed(tensor.real(i)));
    return;
  }
  for (const int64_t i : outside) set(i, replacements.of(tensor.real(i), random));

  const bool spans_its_window =
      fill == Fill::uniform || fill == Fill::wide || fill == Fill::sweep || fill == Fill::extremes;
  if (!spans_its_window || outside.size() < 2) return;
  const int64_t half = std::ssize(outside) / 2;
  set(outside[random.integer(0, half - 1)], replacements.window().low);
  set(outside[random.integer(half, std::ssize(outside) - 1)], replacements.window().high);
}

void clamp_into(Tensor& tensor, const ValueRange& domain) {
  if (tensor.size() == 0) return;
  const StorableDomains storable(domain, tensor.type());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.real(i);
    if (storable.at(i).contains(value)) continue;
    tensor.set_real(i, clamped(std::isnan(value) ? 0 : value, storable.at(i)));
  }
}

}  // namespace assay
