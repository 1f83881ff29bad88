#include "neon/elementwise/unary.h"

#include <algorithm>
#include <array>

#include "neon/operands.h"
#include "neon/runtime/cpu.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

struct Mapping {
  UnaryFunction function;
  Encoding from;
  Encoding to;

  void operator()(const std::byte* x, std::byte* y, int64_t count) const {
    const bool direct = from.dtype == ASSAY_F32 && to.dtype == ASSAY_F32;
    const int64_t step = direct ? count : block_size;
    float buffer[block_size];
    for (int64_t done = 0; done < count; done += step) {
      const int64_t length = std::min(step, count - done);
      float* result = to.staging(to.at(y, done), buffer);
      function.row(from.read(from.at(x, done), buffer, length), result, length,
                   function.coefficients);
      to.write(result, to.at(y, done), length);
    }
  }
};

using Table = std::array<uint8_t, 256>;

template <typename Lanes>
[[gnu::always_inline]] inline void map_bytes(const std::byte* x, std::byte* y, int64_t count,
                                             Lanes lanes) {
  for_each_step<64>(x, y, count, [&](const std::byte* from, std::byte* to) {
    const auto part = [&](int at) { return lanes(load_vector<uint8x16_t>(from + at)); };
    const auto a = part(0), b = part(16), c = part(32), d = part(48);
    store_vector(to, a), store_vector(to + 16, b);
    store_vector(to + 32, c), store_vector(to + 48, d);
  });
}

[[gnu::flatten]] void look_up(const Table& table, const std::byte* x, std::byte* y, int64_t count) {
  const uint8x16x4_t first = vld1q_u8_x4(&table[0]), second = vld1q_u8_x4(&table[64]);
  const uint8x16x4_t third = vld1q_u8_x4(&table[128]), fourth = vld1q_u8_x4(&table[192]);
  map_bytes(x, y, count, [&](uint8x16_t index) {
    uint8x16_t found = vqtbl4q_u8(first, index);
    found = vqtbx4q_u8(found, second, index ^ 64);
    found = vqtbx4q_u8(found, third, index ^ 128);
    return vqtbx4q_u8(found, fourth, index ^ 192);
  });
}

template <typename Row>
Run run_rows(const Call& call, Row row) {
  return [row, walk = broadcast_walk(call)](const Call& each) {
    const std::byte* x = source_of(each);
    std::byte* y = target_of(each);
    walk.for_each_run(each.threads(),
                      [&](const Offsets& at, int64_t count) { row(x + at[1], y + at[0], count); });
  };
}

// A table that only clamps, as relu's does, takes two instructions instead of seven.
template <typename T>
Run clamp_instead(const Call& call, const Table& table) {
  using Vector = std::conditional_t<std::is_signed_v<T>, int8x16_t, uint8x16_t>;
  constexpr int lowest = std::is_signed_v<T> ? 128 : 0;
  const auto low = static_cast<T>(table[lowest]), high = static_cast<T>(table[255 - lowest]);
  for (int i = 0; i < 256; ++i) {
    if (static_cast<T>(table[i]) != std::min(std::max(static_cast<T>(i), low), high)) return {};
  }
  return run_rows(call, [=](const std::byte* x, std::byte* y, int64_t count) {
    const auto clamp = [floor = Vector{} + low, ceiling = Vector{} + high](Vector bytes) {
      return lane_min(lane_max(bytes, floor), ceiling);
    };
    map_vectors<Vector>(y, count, [clamp](auto bytes) { return lanewise(clamp, bytes); }, x);
  });
}

Run prepare_unary(const Call& call, const UnaryFunction& function, uint64_t accepted) {
  const Mapping mapping = {function, encoding_of(call.input(0), accepted),
                           encoding_of(call.output())};
  if (mapping.from.bytes != 1 || mapping.to.bytes != 1) return run_rows(call, mapping);
  Table table;
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<uint8_t>(i);
  auto* entries = reinterpret_cast<std::byte*>(table.data());
  mapping(entries, entries, table.size());
  const auto as_clamp =
      mapping.from.dtype == ASSAY_QASYMM8 ? clamp_instead<uint8_t> : clamp_instead<int8_t>;
  if (Run clamp = as_clamp(call, table)) return clamp;
  return run_rows(call, [table](const std::byte* x, std::byte* y, int64_t count) {
    look_up(table, x, y, count);
  });
}

Run prepare_halves(const Call& call, const UnaryFunction& function) {
  encoding_of(call.input(0), dtypes(ASSAY_F16));
  encoding_of(call.output(), dtypes(ASSAY_F16));
  return run_rows(call, [function](const std::byte* x, std::byte* y, int64_t count) {
    function.row(x, y, count, function.coefficients);
  });
}

}  // namespace

void add_unary(Plugin& plugin, const char* op, UnaryFunction (*choose)(const Call&),
               HalfUnaryRow halves, const char* contract) {
  const auto add = [&](const char* variant, uint64_t accepted) {
    add_variant(plugin, op, variant, accepted, ASSAY_STRIDED | ASSAY_IN_PLACE,
                [=](const Call& call) { return prepare_unary(call, choose(call), accepted); });
  };
  add("float", float_dtypes);
  add("table_q8", q8_dtypes);
  if (halves == nullptr || !cpu_features().fp16) return;
  add_kernel(plugin,
             {.name = std::string(op) + "_f16_fp16",
              .op = op,
              .dtypes = dtypes(ASSAY_F16),
              .traits = ASSAY_STRIDED | ASSAY_IN_PLACE,
              .contract = contract},
             [=](const Call& call) {
               return prepare_halves(call, {half_unary_rows().*halves, choose(call).coefficients});
             });
}

}  // namespace assay::neon
