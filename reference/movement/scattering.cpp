#include "reference/movement/scattering.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace assay {
namespace {

Bounded sum_of(std::span<const double> terms, const Arithmetic& arithmetic) {
  Sum sum(arithmetic);
  for (const double term : terms) sum.add(term);
  return sum.result();
}

// In some order, a partial product gathers all the factors over 1, or all those under it.
Bounded product_of(std::span<const double> factors, const FloatFormat& format) {
  double largest = 1;
  double smallest = 1;
  double rest = 1;  // the sign, and the factors that are 0 or not finite
  for (const double factor : factors) {
    const double size = std::abs(factor);
    const bool is_ordinary = std::isfinite(size) && size > 0;
    if (is_ordinary) (size > 1 ? largest : smallest) *= size;
    rest *= is_ordinary ? factor / size : factor;
  }
  const auto roundings = static_cast<double>(factors.size() - 1);
  const double growth = std::expm1(roundings * format.unit);
  const bool may_overflow = largest * (1 + growth) > format.max;
  const bool may_underflow = smallest < format.min_normal * (1 + growth);
  if (std::abs(rest) != 1) {
    // An overflow times 0 is NaN, and so is an underflow times infinity.
    return {.value = rest, .may_overflow = rest == 0 ? may_overflow : may_underflow};
  }
  if (may_overflow && may_underflow) return {.ignored = true};
  const double size = largest * smallest;
  const double flushed = may_underflow ? roundings * format.min_normal * largest : 0;
  return {.value = rest * size,
          .bound = growth * size + (1 + growth) * flushed,
          .may_overflow = may_overflow};
}

Bounded extreme_of(std::span<const double> values, Reduction reduction) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {NAN};
  return {reduction == Reduction::min ? std::ranges::min(values) : std::ranges::max(values)};
}

int64_t combined(int64_t held, int64_t update, Reduction reduction) {
  if (reduction == Reduction::min) return std::min(held, update);
  if (reduction == Reduction::max) return std::max(held, update);
  const auto left = static_cast<uint64_t>(held);
  const auto right = static_cast<uint64_t>(update);
  return static_cast<int64_t>(reduction == Reduction::add ? left + right : left * right);
}

class Scattering {
 public:
  Scattering(const Call& call, const Tensor& updates, const Places& places, Reduction reduction)
      : call_(call), updates_(updates), width_(places.width), reduction_(reduction) {
    for (int64_t slice = 0; slice * width_ < updates.size(); ++slice) {
      if (const std::optional<int64_t> place = places.of(slice)) writes_.push_back({*place, slice});
    }
    std::ranges::stable_sort(writes_, {}, &Write::place);
  }

  Bounded operator()(size_t, int64_t index) {
    sources_.clear();
    for (const Write& write :
         std::ranges::equal_range(writes_, index / width_, {}, &Write::place)) {
      sources_.push_back(write.slice * width_ + index % width_);
    }
    if (sources_.empty()) return copy_of(data(), index, output());
    if (reduction_ == Reduction::none) return copy_of(updates_, winner(index), output());
    return is_float(data().dtype()) ? reduced_reals(index) : reduced_integers(index);
  }

 private:
  struct Write {
    int64_t place;
    int64_t slice;
  };

  const Tensor& data() const { return call_.inputs[0]; }
  const TensorType& output() const { return call_.outputs[0]; }

  // The update that the kernel kept, or else the last.
  int64_t winner(int64_t index) const {
    if (sources_.size() == 1 || call_.actual.empty()) return sources_.back();
    const Tensor& actual = call_.actual[0];
    const auto is_kept = [&](int64_t source) {
      if (!is_float(actual.dtype())) return actual.integer(index) == updates_.integer(source);
      const double update = round_to(actual.dtype(), updates_.real(source));
      return std::isnan(update) ? std::isnan(actual.real(index)) : actual.real(index) == update;
    };
    const auto kept = std::ranges::find_if(sources_, is_kept);
    return kept == sources_.end() ? sources_.back() : *kept;
  }

  Bounded reduced_integers(int64_t index) const {
    int64_t held = data().integer(index);
    for (const int64_t source : sources_)
      held = combined(held, updates_.integer(source), reduction_);
    return exactly(wrap_to(data().dtype(), held));
  }

  // A scatter accumulates in its output, and so rounds to that dtype after each update.
  Bounded reduced_reals(int64_t index) const {
    std::vector<double> values{data().real(index)};
    for (const int64_t source : sources_) values.push_back(updates_.real(source));
    Arithmetic arithmetic = call_.arithmetic;
    arithmetic.format = float_format(data().dtype());
    if (reduction_ == Reduction::add) return sum_of(values, arithmetic);
    if (reduction_ == Reduction::mul) return product_of(values, arithmetic.format);
    return extreme_of(values, reduction_);
  }

  Call call_;
  const Tensor& updates_;
  int64_t width_;
  Reduction reduction_;
  std::vector<Write> writes_;     // by place
  std::vector<int64_t> sources_;  // the updates of the present element
};

}  // namespace

Oracle scattering(const Call& call, const Tensor& updates, const Places& places,
                  Reduction reduction) {
  return Scattering(call, updates, places, reduction);
}

Cost scatter_cost(const Signature& signature) { return {.bytes = tensor_bytes(signature)}; }

}  // namespace assay
