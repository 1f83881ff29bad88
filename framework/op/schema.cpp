#include <assay/schema.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"

namespace assay {

Param integer_param(std::string name, Fallback fallback, std::string summary, int length) {
  return {.name = std::move(name),
          .fallback = std::move(fallback),
          .length = length,
          .summary = std::move(summary)};
}

Param real_param(std::string name, Fallback fallback, std::string summary, int length) {
  Param param = integer_param(std::move(name), std::move(fallback), std::move(summary), length);
  param.kind = Param::Kind::real;
  return param;
}

Param flag_param(std::string name, bool fallback, std::string summary) {
  Param param = integer_param(std::move(name), fallback ? "true" : "false", std::move(summary));
  param.kind = Param::Kind::flag;
  return param;
}

Param word_param(std::string name, std::vector<std::string> words, std::string summary) {
  Param param = integer_param(std::move(name), words.front(), std::move(summary));
  param.kind = Param::Kind::word;
  param.words = std::move(words);
  return param;
}

Param list_param(std::string name, Fallback fallback, std::string summary) {
  return integer_param(std::move(name), std::move(fallback), std::move(summary), Param::any_length);
}

bool has_required_param(const std::vector<Param>& params) {
  return std::ranges::any_of(params, [](const Param& param) { return !param.fallback; });
}

int normalize_axis(int64_t axis, int rank) {
  if (rank == 0) refuse("a scalar has no axis {}", axis);
  if (axis < -rank || axis >= rank) {
    refuse("axis {} is out of range: rank {} has axes {} to {}", axis, rank, -rank, rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int resolve_axis(Signature& signature) {
  const int axis = normalize_axis(signature.params.integer("axis"), signature.inputs[0].rank());
  signature.params.set_integers("axis", {axis});
  return axis;
}

std::vector<int64_t> resolve_list(Params& params, std::string_view name, int length) {
  std::vector<int64_t> list = params.integers(name);
  if (list.size() == 1) list = std::vector<int64_t>(length, list[0]);
  if (std::ssize(list) != length) {
    refuse("{} has {} entries; it needs {}, or one for all", name, list.size(), length);
  }
  params.set_integers(name, list);
  return list;
}

void require_range(const Params& params, std::string_view name, int64_t low, int64_t high) {
  for (const int64_t value : params.integers(name)) {
    if (value < low) refuse("{} must be at least {}, not {}", name, low, value);
    if (value > high) refuse("{} must be at most {}, not {}", name, high, value);
  }
}

void require_finite(const Params& params, std::string_view name) {
  for (const double value : params.reals(name)) {
    if (!std::isfinite(round_to(DType::f32, value))) {
      refuse("{} must be a finite f32, not {}", name, value);
    }
  }
}

void require_dtype(const TensorType& type, std::string_view name, DTypeSet dtypes) {
  if (dtypes.contains(type.dtype)) return;
  std::vector<std::string_view> names;
  for (const DType dtype : dtypes) names.push_back(name_of(dtype));
  refuse("{} must be {}{}, not {}", name, names.size() > 1 ? "one of " : "", fmt::join(names, ", "),
         name_of(type.dtype));
}

void require_rank(const TensorType& type, std::string_view name, int rank) {
  if (type.rank() != rank) {
    refuse("{} must have rank {}, but its shape is {}", name, rank, shape_text(type.shape));
  }
}

void require_min_rank(const TensorType& type, std::string_view name, int rank) {
  if (type.rank() < rank) {
    refuse("{} must have rank {} or more, but its shape is {}", name, rank, shape_text(type.shape));
  }
}

void require_shape(const TensorType& type, std::string_view name, const Shape& shape) {
  if (type.shape != shape) {
    refuse("{} must have shape {}, not {}", name, shape_text(shape), shape_text(type.shape));
  }
}

int64_t checked_add(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) {
    refuse("a size of {} + {} does not fit in 64 bits", left, right);
  }
  return sum;
}

int64_t checked_multiply(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) {
    refuse("a size of {} * {} does not fit in 64 bits", left, right);
  }
  return product;
}

TensorType inherited(const TensorType& x, Shape shape) {
  return {x.dtype, std::move(shape), x.quantization};
}

TensorType fitted(const TensorType& x, Shape shape) { return {x.dtype, std::move(shape)}; }

std::function<Cost(const Signature&)> cost_per_input(double flops) {
  return [flops](const Signature& signature) {
    return Cost{flops * static_cast<double>(signature.inputs[0].size()), tensor_bytes(signature)};
  };
}

std::function<Cost(const Signature&)> cost_per_output(double flops) {
  return [flops](const Signature& signature) {
    return Cost{flops * static_cast<double>(signature.outputs[0].size()), tensor_bytes(signature)};
  };
}

}  // namespace assay
