// What adapters of different libraries have in common.
#pragma once

#include <algorithm>
#include <array>
#include <assay/plugin.hpp>
#include <climits>
#include <cmath>

namespace assay::peers {

using plugin::Call;
using plugin::dtypes;
using plugin::Plugin;
using plugin::require;
using plugin::Tensor;

inline constexpr uint32_t f32 = dtypes(ASSAY_F32);
inline constexpr uint32_t f16 = dtypes(ASSAY_F16);
inline constexpr uint32_t bf16 = dtypes(ASSAY_BF16);
inline constexpr uint32_t q8 = dtypes(ASSAY_QASYMM8, ASSAY_QASYMM8_SIGNED);

inline constexpr int no_optional_input = INT_MAX;

// The inputs from `first_optional` on may be empty, which leaves them out.
inline void require_elements(const Call& call, int first_optional = no_optional_input) {
  for (int i = 0; i < std::min(call.input_count(), first_optional); ++i) {
    require(call.input(i).size() > 0, "an empty input");
  }
  require(call.output().size() > 0, "an empty output");
}

// Every input and the output have one dtype of the mask, and one scale each.
inline void require_uniform(const Call& call, uint32_t mask) {
  const Tensor y = call.output();
  require((dtypes(y.dtype()) & mask) != 0 && !y.per_channel(), "the output's dtype");
  for (int i = 0; i < call.input_count(); ++i) {
    require(call.input(i).dtype() == y.dtype() && !call.input(i).per_channel(), "mixed dtypes");
  }
  require_elements(call);
}

// For fully_connected and the convolutions: all but the dtype of quantized weights.
inline void require_layer(const Call& call, uint32_t mask) {
  const Tensor x = call.input(0);
  if (!x.quantized()) return require_uniform(call, mask);
  require((dtypes(x.dtype()) & mask) != 0 && call.output().dtype() == x.dtype(), "mixed dtypes");
  require(!x.per_channel() && !call.output().per_channel(), "per-channel activations");
  require(call.input_count() < 3 || call.input(2).dtype() == ASSAY_S32, "the bias's dtype");
  require_elements(call);
}

inline void require_same_quantization(const Tensor& x, const Tensor& y) {
  require(x.scale() == y.scale() && x.zero_point() == y.zero_point(), "it cannot requantize");
}

inline bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

// The contract of a library's kernel for one op and kind of dtype. docs/peers.md gives the reasons.
struct Declaration {
  std::string_view op;
  uint32_t dtypes;
  const char* contract;
};

inline std::string contract_among(std::span<const Declaration> declarations, std::string_view op,
                                  uint32_t kind) {
  for (const Declaration& declaration : declarations) {
    if (declaration.op == op && (declaration.dtypes & kind) != 0) return declaration.contract;
  }
  return {};
}

// The dtypes that share a kernel, and the end of that kernel's name.
inline constexpr std::pair<uint32_t, const char*> kinds[] = {
    {f32, "_f32"}, {f16, "_f16"}, {bf16, "_bf16"}, {q8, "_q8"}};

// Registers OP_f32, OP_q8 and so on, as far as the mask has them. `describe(op, dtypes)` gives
// what a library asks for, and `prepare` is as for Plugin::add.
template <typename Describe, typename Prepare>
void add_by_kind(Plugin& plugin, const std::string& op, uint32_t mask, Describe describe,
                 Prepare prepare, const char* variant = "") {
  for (const auto& [members, suffix] : kinds) {
    const uint32_t kind = mask & members;
    if (kind == 0) continue;
    plugin::Description description = describe(op, kind);
    description.name = op + variant + suffix;
    description.op = op;
    description.dtypes = kind;
    plugin.add(std::move(description), [=](const Call& call) {
      require((dtypes(call.input(0).dtype()) & kind) != 0, "the input's dtype");
      return prepare(call);
    });
  }
}

// An optional input that precedes a given one is left out by being empty.
inline bool has_input(const Call& call, int index) {
  return index < call.input_count() && call.input(index).size() > 0;
}

// Real bounds on an output.
struct Limits {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

inline Limits clamp_of(const Call& call) {
  return {call.reals("clamp")[0], call.reals("clamp")[1]};
}

// How far a pooling's last window reaches past the input's end; `axis` is 0 for the height.
inline int64_t pooling_reach(const Call& call, int axis) {
  const int64_t span = (call.integers("window")[axis] - 1) * call.integers("dilation")[axis] + 1;
  const int64_t end = (call.output().dim(axis + 1) - 1) * call.integers("stride")[axis] + span;
  return end - call.integers("pad")[axis] - call.input(0).dim(axis + 1);
}

// The padding below and to the right that gives the output's size without a ceil_mode.
inline std::array<int64_t, 2> pooling_end_padding(const Call& call) {
  return {std::max<int64_t>(0, pooling_reach(call, 0)),
          std::max<int64_t>(0, pooling_reach(call, 1))};
}

// Whether ceil_mode's last window reaches past the stated padding.
inline bool overhangs(const Call& call) {
  const auto pad = call.integers("pad");
  return pooling_reach(call, 0) > pad[2] || pooling_reach(call, 1) > pad[3];
}

inline bool has_padding(const Call& call) {
  const auto pad = call.integers("pad");
  return std::any_of(pad.begin(), pad.end(), [](int64_t side) { return side != 0; });
}

// The elements that a strided_slice takes along one axis of its input.
struct Range {
  int64_t first;
  int64_t count;
  int64_t step;
};

// A range for each axis. Declines a slice that runs backwards.
inline std::vector<Range> forward_ranges(const Call& call) {
  const Tensor x = call.input(0);
  require(x.rank() > 0, "a scalar");
  std::vector<Range> ranges;
  for (int axis = 0, out_axis = 0; axis < x.rank(); ++axis) {
    const bool shrunk = (call.integer("shrink_axis_mask") >> axis & 1) != 0;
    const bool from_start = !shrunk && (call.integer("begin_mask") >> axis & 1) != 0;
    const int64_t step = call.integers("strides")[axis];
    require(shrunk || step > 0, "a negative stride");
    const int64_t begin = from_start ? 0 : call.integers("begin")[axis];
    const int64_t first = std::max<int64_t>(0, begin < 0 ? begin + x.dim(axis) : begin);
    const int64_t count = shrunk ? 1 : call.output().dim(out_axis++);
    ranges.push_back({first, count, count == 1 ? 1 : step});
  }
  return ranges;
}

// The input as [outer, length, inner] around a run of axes.
struct Around {
  Around(const Tensor& x, std::span<const int64_t> axes) {
    require(!axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes) && x.rank() > 0,
            "axes that are not neighbours");
    const auto first = static_cast<int>(axes.front());
    const auto end = static_cast<int>(axes.back()) + 1;
    outer = x.size(0, first);
    length = x.size(first, end);
    inner = x.size(end, x.rank());
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace assay::peers
