// The parts that ops' schemas and `resolve` functions are built from. Checks throw InputError.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// The dtypes whose values are real numbers, and those with the integers.
inline constexpr DTypeSet real_dtypes = float_dtypes + quantized_dtypes;
inline constexpr DTypeSet number_dtypes = real_dtypes + integer_dtypes;

// A default as a case line would spell it, or `required`.
using Fallback = std::optional<std::string>;
inline constexpr std::nullopt_t required = std::nullopt;

Param integer_param(std::string name, Fallback fallback, std::string summary, int length = 1);
Param real_param(std::string name, Fallback fallback, std::string summary, int length = 1);
Param flag_param(std::string name, bool fallback, std::string summary);
// The first word is the default.
Param word_param(std::string name, std::vector<std::string> words, std::string summary);
// Integers, as many as the shapes call for.
Param list_param(std::string name, Fallback fallback, std::string summary);

bool has_required_param(const std::vector<Param>& params);

// Counts a negative axis from the end.
int normalize_axis(int64_t axis, int rank);
// Normalizes the parameter "axis" in place, for the rank of the first input.
int resolve_axis(Signature& signature);
// Brings a list to `length` entries in place; one number stands for all.
std::vector<int64_t> resolve_list(Params& params, std::string_view name, int length);

// Every entry of an integer parameter lies in [low, high].
void require_range(const Params& params, std::string_view name, int64_t low, int64_t high);
// Every entry of a real parameter is finite as an f32.
void require_finite(const Params& params, std::string_view name);
// `name` is the tensor's name in the op's schema.
void require_dtype(const TensorType& type, std::string_view name, DTypeSet dtypes);
void require_rank(const TensorType& type, std::string_view name, int rank);
void require_min_rank(const TensorType& type, std::string_view name, int rank);
void require_shape(const TensorType& type, std::string_view name, const Shape& shape);

// For sizes made from a line's numbers, which may be absurd.
int64_t checked_add(int64_t left, int64_t right);
int64_t checked_multiply(int64_t left, int64_t right);

// The type of an output that holds some of x's values: x's dtype and quantization.
TensorType inherited(const TensorType& x, Shape shape);
// The type of an output of new values: x's dtype, with a quantization that assay will fit.
TensorType fitted(const TensorType& x, Shape shape);

// An Op::case_dtype.
inline DType output_dtype(const Signature& signature) { return signature.outputs[0].dtype; }

// An Op::cost of so many operations for each element of the first input, or of the first output.
std::function<Cost(const Signature&)> cost_per_input(double flops);
std::function<Cost(const Signature&)> cost_per_output(double flops);

}  // namespace assay
