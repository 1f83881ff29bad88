#include "neon/elementwise/binary.h"

#include <algorithm>
#include <functional>

#include "neon/families.h"
#include "neon/runtime/cpu.h"
#include "neon/vector/functions.h"

namespace assay::neon {
namespace {

using Reals = float32x4_t;
using Signed = int32x4_t;
using Wrapping = uint32x4_t;
using WideSigned = int64x2_t;
using WideWrapping = uint64x2_t;
constexpr uint32_t traits = ASSAY_STRIDED | ASSAY_IN_PLACE;

struct BinaryOp {
  const char* name;
  BinaryRow reals;
  BinaryRow integers = nullptr;
  BinaryRow HalfRows::* halves = nullptr;
  Run (*direct_q8)(const Call&) = nullptr;
  bool compares = false;
  BinaryRow wide_integers = nullptr;

  constexpr BinaryOp with_s64(BinaryRow row) const {
    BinaryOp op = *this;
    op.wide_integers = row;
    return op;
  }
};

// NEON multiplies no lanes of 64 bits. Modulo 2^64, the product of the upper halves drops out.
WideWrapping multiply(WideWrapping a, WideWrapping b) {
  const Wrapping crossed = as<Wrapping>(a) * vrev64q_u32(as<Wrapping>(b));
  return vmlal_u32(vpaddlq_u32(crossed) << 32, vmovn_u64(a), vmovn_u64(b));
}

// f64 holds the quotient of two s32 closely enough for truncation to be exact.
Signed divide(Signed a, Signed b) {
  const auto half = [](int32x2_t x, int32x2_t y) {
    return vmovn_s64(vcvtq_s64_f64(vcvtq_f64_s64(vmovl_s32(x)) / vcvtq_f64_s64(vmovl_s32(y))));
  };
  return vcombine_s32(half(vget_low_s32(a), vget_low_s32(b)),
                      half(vget_high_s32(a), vget_high_s32(b))) &
         (b != 0);
}

// An op that is one formula for floats and for s32, whose lanes are Integer.
template <typename Integer, typename Lanes>
constexpr BinaryOp formula(const char* name, Lanes lanes, BinaryRow HalfRows::* halves = nullptr,
                           Run (*direct_q8)(const Call&) = nullptr) {
  return {name, arithmetic<Reals>(lanes), arithmetic<Integer>(lanes), halves, direct_q8};
}

template <typename Lanes>
constexpr BinaryOp predicate(const char* name, Lanes lanes) {
  return {name, comparison<Reals>(lanes), comparison<Signed>(lanes), nullptr, nullptr,
          true, wide_comparison(lanes)};
}

constexpr BinaryOp binary_ops[] = {
    formula<Wrapping>(
        "add", [](auto a, auto b) { return a + b; }, &HalfRows::add,
        [](const Call& call) { return prepare_q8_sum(call, 1); })
        .with_s64(arithmetic<WideWrapping>(std::plus())),
    formula<Wrapping>(
        "sub", [](auto a, auto b) { return a - b; }, &HalfRows::sub,
        [](const Call& call) { return prepare_q8_sum(call, -1); })
        .with_s64(arithmetic<WideWrapping>(std::minus())),
    formula<Wrapping>(
        "mul", [](auto a, auto b) { return a * b; }, &HalfRows::mul, prepare_q8_product)
        .with_s64(arithmetic<WideWrapping>([](auto a, auto b) { return multiply(a, b); })),
    formula<Wrapping>("squared_difference", [](auto a, auto b) { return (a - b) * (a - b); })
        .with_s64(arithmetic<WideWrapping>([](auto a, auto b) { return multiply(a - b, a - b); })),
    formula<Signed>(
        "min", [](auto a, auto b) { return lane_min(a, b); }, &HalfRows::min,
        [](const Call& call) { return prepare_q8_extreme(call, false); })
        .with_s64(arithmetic<WideSigned>([](auto a, auto b) { return a < b ? a : b; })),
    formula<Signed>(
        "max", [](auto a, auto b) { return lane_max(a, b); }, &HalfRows::max,
        [](const Call& call) { return prepare_q8_extreme(call, true); })
        .with_s64(arithmetic<WideSigned>([](auto a, auto b) { return a > b ? a : b; })),
    {"div", arithmetic<Reals>([](Reals a, Reals b) { return a / b; }),
     arithmetic<Signed, 2>([](Signed a, Signed b) { return divide(a, b); }), &HalfRows::div},
    {"pow", arithmetic<Reals, 1>([](Reals a, Reals b) { return pow(a, b); })},
    {"prelu", arithmetic<Reals>([](Reals a, Reals b) { return a < 0 ? a * b : a; }), nullptr,
     &HalfRows::prelu},
    predicate("equal", [](auto a, auto b) { return a == b; }),
    predicate("less", [](auto a, auto b) { return a < b; }),
    predicate("greater", [](auto a, auto b) { return a > b; }),
    predicate("not_equal", [](auto a, auto b) { return a != b; }),
    predicate("less_equal", [](auto a, auto b) { return a <= b; }),
    predicate("greater_equal", [](auto a, auto b) { return a >= b; }),
};

// For tensors that all have the dtype that `row` works in.
Run prepare_stored(const Call& call, const BinaryOp& op, AssayDType dtype, BinaryRow row) {
  encoding_of(call.input(0), dtypes(dtype));
  encoding_of(call.input(1), dtypes(dtype));
  encoding_of(call.output(), dtypes(op.compares ? ASSAY_BOOL : dtype));
  return run_pairs(call, row);
}

Operand decoded(const Encoding& encoding, Operand x, int64_t first, int64_t count, float* buffer) {
  const float* values = x.repeated ? encoding.read(x.data, buffer, 1)
                                   : encoding.read(encoding.at(x.data, first), buffer, count);
  return {reinterpret_cast<const std::byte*>(values), x.repeated};
}

Run prepare_reals(const Call& call, const BinaryOp& op, uint64_t accepted) {
  const Encoding left = encoding_of(call.input(0), accepted), right = encoding_of(call.input(1));
  const Encoding to = encoding_of(call.output(), op.compares ? dtypes(ASSAY_BOOL) : real_dtypes);
  const bool stores_directly = op.compares || to.dtype == ASSAY_F32;
  if (left.dtype == ASSAY_F32 && right.dtype == ASSAY_F32 && stores_directly) {
    return run_pairs(call, op.reals);
  }
  if (op.direct_q8 != nullptr && is_one_of(call.input(0), q8_dtypes) && right.dtype == left.dtype &&
      to.dtype == left.dtype) {
    if (Run direct = op.direct_q8(call)) return direct;
  }
  return run_pairs(call, [=, row = op.reals](Operand a, Operand b, std::byte* y, int64_t count) {
    float buffers[2][block_size];
    for (int64_t done = 0; done < count; done += block_size) {
      const int64_t length = std::min(block_size, count - done);
      std::byte* target = to.at(y, done);
      row(decoded(left, a, done, length, buffers[0]), decoded(right, b, done, length, buffers[1]),
          stores_directly ? target : reinterpret_cast<std::byte*>(buffers[0]), length);
      if (!stores_directly) to.encode(buffers[0], target, length);
    }
  });
}

}  // namespace

void add_binary_kernels(Plugin& plugin) {
  for (const BinaryOp& op : binary_ops) {
    const auto add_reals = [&](const char* variant, uint64_t accepted) {
      add_variant(plugin, op.name, variant, accepted, traits,
                  [&op, accepted](const Call& call) { return prepare_reals(call, op, accepted); });
    };
    const auto add_stored = [&](const char* variant, AssayDType dtype, BinaryRow row) {
      add_variant(plugin, op.name, variant, dtypes(dtype), traits,
                  [=, &op](const Call& call) { return prepare_stored(call, op, dtype, row); });
    };
    add_reals("float", float_dtypes);
    add_reals("q8", q8_dtypes);
    if (op.integers != nullptr) add_stored("s32", ASSAY_S32, op.integers);
    if (op.wide_integers != nullptr) add_stored("s64", ASSAY_S64, op.wide_integers);
    if (op.halves != nullptr && cpu_features().fp16) {
      add_stored("f16_fp16", ASSAY_F16, half_rows().*op.halves);
    }
  }
}

}  // namespace assay::neon
