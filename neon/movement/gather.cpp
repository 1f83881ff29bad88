#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/block_values.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"
#include "neon/vector/float8.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

// Counts negative indices from the end, and makes -1 of those out of range. Returns whether all
// were in range.
bool resolve_indices(int64_t* indices, int64_t count, int64_t length) {
  uint64x2_t all_valid = vdupq_n_u64(UINT64_MAX);
  const auto resolve = [&](int64x2_t index) {
    index += (index >> 63) & length;
    const uint64x2_t valid = vcltq_u64(as<uint64x2_t>(index), vdupq_n_u64(length));
    all_valid &= valid;
    return index | ~as<int64x2_t>(valid);
  };
  for_each_step<4>(indices, indices, count, [&](const int64_t* from, int64_t* to) {
    const int64x2_t low = resolve(vld1q_s64(from)), high = resolve(vld1q_s64(from + 2));
    vst1q_s64(to, low), vst1q_s64(to + 2, high);
  });
  return vminvq_u32(as<uint32x4_t>(all_valid)) != 0;
}

// NEON has no gather load: single elements are loaded one by one, and stored as vectors.
template <typename T>
void gather_elements(std::byte* target, const std::byte* source, const int64_t* indices,
                     int64_t count) {
  using Vector [[gnu::vector_size(16)]] = T;
  constexpr int64_t lanes = 16 / sizeof(T);
  const auto element = [&](int64_t i) { return load_vector<T>(source + indices[i] * sizeof(T)); };
  for (; count >= lanes; count -= lanes, indices += lanes, target += 16) {
    Vector gathered = {};
#pragma GCC unroll 16
    for (int lane = 0; lane < lanes; ++lane) gathered[lane] = element(lane);
    store_vector(target, gathered);
  }
  for (int64_t i = 0; i < count; ++i) store_vector(target + i * sizeof(T), element(i));
}

Encoding output_encoding(const Call& call) {
  if (!is_one_of(call.input(0), block_format_dtypes)) return shared_encoding(call);
  require(call.integer("axis") != call.input(0).rank() - 1, "blocks cannot be indexed within");
  return encoding_of(call.output(), any_float_dtypes);
}

class Gather {
 public:
  explicit Gather(const Call& call)
      : x_(around_axis(call.input(0), call.integer("axis"))),
        from_(call.input(0).dtype()),
        to_(output_encoding(call)),
        source_row_bytes_(static_cast<int64_t>(plugin::block_size(from_).bytes_for(x_.inner))),
        row_bytes_(x_.inner * to_.bytes),
        index_encoding_(encoding_of(call.input(1), dtypes(ASSAY_S32, ASSAY_U32, ASSAY_S64))),
        indices_(call.input(1).size()) {
    call.report_workspace(indices_.size() * sizeof(int64_t));
  }

  void run(const Call& call) {
    if (row_bytes_ == 0) return;
    const auto count = static_cast<int64_t>(indices_.size());
    convert(index_encoding_, source_of(call, 1), Encoding(ASSAY_S64), indices_.data(), count);
    all_valid_ = resolve_indices(indices_.data(), count, x_.length);
    const std::byte* source = source_of(call);
    std::byte* target = target_of(call);
    parallel_for(
        call.threads(), x_.outer * count, grain_for(x_.inner), [&](int64_t begin, int64_t end) {
          int64_t outer = begin / count, first = begin % count;
          for (; begin < end; ++outer, first = 0) {
            const int64_t rows = std::min(count - first, end - begin);
            gather_rows(target + begin * row_bytes_, source + outer * x_.length * source_row_bytes_,
                        &indices_[first], rows);
            begin += rows;
          }
        });
  }

 private:
  void gather_rows(std::byte* target, const std::byte* source, const int64_t* indices,
                   int64_t count) const {
    if (from_ != to_.dtype) return decode_rows(target, source, indices, count);
    const int64_t bytes = row_bytes_;
    if (all_valid_ && is_element_size(bytes)) {
      return with_element_type(
          bytes, [&]<typename T>(T) { gather_elements<T>(target, source, indices, count); });
    }
    with_row_copy(bytes, [&](auto copy) {
      for (int64_t i = 0; i < count; ++i, target += bytes) {
        if (indices[i] >= 0) {
          copy(target, source + indices[i] * bytes);
        } else {
          std::memset(target, 0, bytes);
        }
      }
    });
  }

  void decode_rows(std::byte* target, const std::byte* blocks, const int64_t* indices,
                   int64_t count) const {
    for (int64_t i = 0; i < count; ++i, target += row_bytes_) {
      if (indices[i] >= 0) {
        dequantize_blocks(from_, blocks + indices[i] * source_row_bytes_, to_, target, x_.inner);
      } else {
        std::memset(target, 0, row_bytes_);
      }
    }
  }

  AroundAxis x_;
  AssayDType from_;
  Encoding to_;
  int64_t source_row_bytes_;
  int64_t row_bytes_;
  Encoding index_encoding_;
  std::vector<int64_t> indices_;
  bool all_valid_ = false;
};

}  // namespace

void add_gather_kernels(Plugin& plugin) {
  add_variant(plugin, "gather", "rows", core_dtypes, 0, prepare_class<Gather>());
  add_variant(plugin, "gather", "blocks", block_format_dtypes, 0, prepare_class<Gather>());
}

}  // namespace assay::neon
