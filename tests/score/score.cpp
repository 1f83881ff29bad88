#include "tests/score/score.h"

#include <fp16.h>

#include <algorithm>
#include <bit>

namespace score {

void Kernels::add_mixed(assay::plugin::Description description, const Prepare& prepare) {
  description.name = prefix_ + description.name + "." + description.op;
  plugin_.add(std::move(description), prepare);
}

void Kernels::add(assay::plugin::Description description, const Prepare& prepare) {
  const bool converts = description.op == "quantize" || description.op.starts_with("arg_");
  add_mixed(std::move(description), [=](const Call& call) {
    require(converts || call.output().dtype() == call.input(0).dtype(), "mixed dtypes");
    for (int input = 1; input < call.input_count() && call.op() == "attention"; ++input) {
      require(call.input(input).dtype() == call.input(0).dtype(), "a cache of another dtype");
    }
    return prepare(call);
  });
}

void Kernels::add(assay::plugin::Description description, const Run& run) {
  add(std::move(description), Prepare([run](const Call&) { return run; }));
}

float round_to_f16(float value) {
  return fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(value));
}

float keep_bits(float value, int bits, bool nearest) {
  if (std::isnan(value)) return NAN;
  const int dropped = 24 - bits;
  auto raw = std::bit_cast<uint32_t>(value);
  if (nearest) raw += (1U << (dropped - 1)) - 1 + ((raw >> dropped) & 1);
  return std::bit_cast<float>(raw >> dropped << dropped);
}

int32_t stored_at(const Tensor& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case ASSAY_QASYMM8:
      return tensor.data<uint8_t>()[index];
    case ASSAY_QASYMM16:
      return tensor.data<uint16_t>()[index];
    case ASSAY_S32:
      return tensor.data<int32_t>()[index];
    default:
      return tensor.data<int8_t>()[index];
  }
}

void store_q8(const Tensor& tensor, int64_t index, double stored) {
  const double low = tensor.dtype() == ASSAY_QASYMM8 ? 0 : -128;
  if (std::isnan(stored)) stored = tensor.zero_point();
  tensor.data<uint8_t>()[index] =
      static_cast<uint8_t>(static_cast<int>(std::clamp(stored, low, low + 255)));
}

Floats load(const Tensor& tensor) {
  Floats values(tensor.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (tensor.dtype() == ASSAY_F32) {
      values[i] = tensor.data<float>()[i];
    } else if (tensor.dtype() == ASSAY_F16) {
      values[i] = fp16_ieee_to_fp32_value(tensor.data<uint16_t>()[i]);
    } else if (tensor.dtype() == ASSAY_BF16) {
      values[i] = std::bit_cast<float>(uint32_t{tensor.data<uint16_t>()[i]} << 16);
    } else {
      values[i] = tensor.scale() * static_cast<float>(stored_at(tensor, i) - tensor.zero_point());
    }
  }
  return values;
}

void store(const Tensor& tensor, const Floats& values) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (tensor.dtype() == ASSAY_F32) {
      tensor.data<float>()[i] = values[i];
    } else if (tensor.dtype() == ASSAY_F16) {
      tensor.data<uint16_t>()[i] = fp16_ieee_from_fp32_value(values[i]);
    } else if (tensor.dtype() == ASSAY_BF16) {
      tensor.data<uint16_t>()[i] = std::bit_cast<uint32_t>(keep_bits(values[i], 8)) >> 16;
    } else if (tensor.dtype() == ASSAY_S32) {
      tensor.data<int32_t>()[i] = static_cast<int32_t>(values[i]);
    } else {
      store_q8(tensor, i, double{std::rint(values[i] / tensor.scale())} + tensor.zero_point());
    }
  }
}

Around::Around(const Tensor& tensor, int64_t axis)
    : outer(tensor.size(0, static_cast<int>(axis))),
      length(tensor.dim(static_cast<int>(axis))),
      inner(tensor.size(static_cast<int>(axis) + 1, tensor.rank())) {}

Floats Around::row(const Floats& values, int64_t row) const {
  Floats picked(length);
  for (int64_t i = 0; i < length; ++i) picked[i] = values[at(row, i)];
  return picked;
}

int64_t broadcast_index(const Tensor& operand, const Tensor& result, int64_t index,
                        int skipped_axes) {
  int64_t position = 0;
  int64_t stride = 1;
  for (int back = 1 + skipped_axes; back <= operand.rank(); ++back) {
    if (operand.dim(-back) > 1) position += index % result.dim(-back) * stride;
    stride *= operand.dim(-back);
    index /= result.dim(-back);
  }
  return position;
}

Sizes broadcast_strides(std::span<const int64_t> shape, int rank) {
  Sizes strides(rank);
  int64_t stride = 1;
  for (int64_t back = 1; back <= std::ssize(shape); ++back) {
    const int64_t length = shape[shape.size() - back];
    if (length != 1) strides[rank - back] = stride;
    stride *= length;
  }
  return strides;
}

}  // namespace score
