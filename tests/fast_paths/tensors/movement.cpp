// transpose, concat and gather.
#include <algorithm>

#include "tests/fast_paths/tensors/loops.h"
#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

template <typename T>
void transpose(const Call& call) {
  const Tensor input = call.input(0);
  const auto perm = call.integers("perm");
  Strides strides = {};
  for (int axis = 0; axis < input.rank(); ++axis) {
    strides[axis] = input.size(static_cast<int>(perm[axis]) + 1, input.rank());
  }
  const T* x = input.data<T>();
  T* y = call.output().data<T>();
  walk(call.output().shape(), strides, {},
       [=](int64_t to, int64_t from, int64_t) { y[to] = x[from]; });
}

// A permutation seen as [batches, rows, columns] -> [batches, columns, rows]. All 0 if it is none.
struct Matrices {
  explicit Matrices(const Call& call) {
    const Tensor x = call.input(0);
    const auto perm = call.integers("perm");
    int fixed = 0;
    while (fixed < x.rank() && perm[fixed] == fixed) ++fixed;
    if (fixed == x.rank()) return;
    const int split = static_cast<int>(perm[fixed]);
    for (int axis = fixed + 1; axis < x.rank(); ++axis) {
      const int64_t next = perm[axis - 1] + 1;
      if (perm[axis] != (next == x.rank() ? fixed : next)) return;
    }
    batches = x.size(0, fixed);
    rows = x.size(fixed, split);
    columns = x.size(split, x.rank());
  }

  int64_t batches = 0;
  int64_t rows = 0;
  int64_t columns = 0;
};

void transpose_in_blocks(const Call& call, bool faulty) {
  constexpr int64_t block = 64;
  const auto [batches, rows, columns] = Matrices(call);
  if (rows < 2 * block || columns < 2 * block) return transpose<float>(call);
  for (int64_t batch = 0; batch < batches; ++batch) {
    const float* x = call.input(0).data<float>() + batch * rows * columns;
    float* y = call.output().data<float>() + batch * rows * columns;
    for (int64_t top = 0; top < rows; top += block) {
      for (int64_t left = 0; left < columns; left += block) {
        const int64_t height = std::min(block, rows - top);
        const int64_t width = std::min(block, columns - left);
        // Slip: the right edge and the bottom edge both leave their shared corner to the other.
        if (faulty && height < block && width < block) continue;
        for (int64_t row = top; row < top + height; ++row) {
          for (int64_t column = left; column < left + width; ++column) {
            y[column * rows + row] = x[row * columns + column];
          }
        }
      }
    }
  }
}

void transpose_rgb_to_planes(const Call& call, bool faulty) {
  constexpr int64_t lanes = 16;
  constexpr int64_t colours = 3;
  const auto [images, pixels, channels] = Matrices(call);
  if (channels != colours || pixels < lanes) return transpose<uint8_t>(call);
  const uint8_t* x = call.input(0).data<uint8_t>();
  uint8_t* y = call.output().data<uint8_t>();
  for (int64_t image = 0; image < images; ++image, y += colours * pixels) {
    for (int64_t first = 0; first < pixels; first += lanes) {
      const int64_t count = std::min(lanes, pixels - first);
      for (int64_t i = 0; i < count; ++i) {
        for (int64_t c = 0; c < colours; ++c) y[c * pixels + first + i] = x[i * colours + c];
      }
      // Slip: the tail does not advance the source, so the next image starts early.
      if (!faulty || count == lanes) x += count * colours;
    }
  }
}

// Calls join(input, source, destination, rows, row length, destination stride) for each input.
template <typename T, typename Join>
void concat(const Call& call, Join join) {
  const int axis = static_cast<int>(call.integer("axis"));
  const Tensor output = call.output();
  T* y = output.data<T>();
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor input = call.input(i);
    const int64_t length = input.size(axis, input.rank());
    join(input, input.data<T>(), y, output.size(0, axis), length, output.size(axis, output.rank()));
    y += length;
  }
}

template <typename T>
void copy_rows(const Tensor&, const T* x, T* y, int64_t rows, int64_t length, int64_t stride) {
  for (int64_t row = 0; row < rows; ++row) std::copy_n(x + row * length, length, y + row * stride);
}

template <int group>
void interleave(const Call& call, int first, int64_t rows) {
  const int64_t stride = call.input_count();
  std::array<const float*, group> x;
  for (int i = 0; i < group; ++i) x[i] = call.input(first + i).data<float>();
  float* y = call.output().data<float>() + first;
  for (int64_t row = 0; row < rows; ++row) {
    for (int i = 0; i < group; ++i) y[row * stride + i] = x[i][row];
  }
}

void concat_columns(const Call& call, bool faulty) {
  const int inputs = call.input_count();
  const int axis = static_cast<int>(call.integer("axis"));
  bool are_columns = inputs >= 4;
  for (int i = 0; i < inputs; ++i) {
    are_columns = are_columns && call.input(i).size(axis, call.input(i).rank()) == 1;
  }
  if (!are_columns) return concat<float>(call, copy_rows<float>);
  const int64_t rows = call.input(0).size();
  int next = 0;
  for (; next + 4 <= inputs; next += 4) interleave<4>(call, next, rows);
  if ((inputs & 2) != 0) {
    interleave<2>(call, next, rows);
    // Slip: the pair is not stepped over, so a third leftover input is lost.
    if (!faulty) next += 2;
  }
  if ((inputs & 1) != 0) interleave<1>(call, next, rows);
}

void concat_requantizing(const Call& call, bool faulty) {
  const Tensor output = call.output();
  concat<uint8_t>(call, [&](const Tensor& input, const uint8_t* x, uint8_t* y, int64_t rows,
                            int64_t length, int64_t stride) {
    // Slip: equal scales are taken for equal quantization.
    const bool same_zero = faulty || input.zero_point() == output.zero_point();
    if (input.scale() == output.scale() && same_zero)
      return copy_rows(input, x, y, rows, length, stride);
    const double ratio = double{input.scale()} / output.scale();
    std::array<uint8_t, 256> table;
    for (int stored = 0; stored < 256; ++stored) {
      table[stored] =
          to_stored<uint8_t>((stored - input.zero_point()) * ratio, output.zero_point());
    }
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < length; ++i) y[row * stride + i] = table[x[row * length + i]];
    }
  });
}

void gather_domain(const Call& call) {
  require_dtype(call.input(0), ASSAY_F32);
  require_dtype(call.input(1), ASSAY_S32);
  require_dtype(call.output(), ASSAY_F32);
}

void gather_runs(const Call& call, bool faulty) {
  const auto [outer, length, inner] = Around(call.input(0), call.integer("axis"));
  const int32_t* indices = call.input(1).data<int32_t>();
  const int64_t count = call.input(1).size();
  const bool merges_runs = inner >= 16;
  float* y = call.output().data<float>();
  for (int64_t batch = 0; batch < outer; ++batch) {
    const float* x = call.input(0).data<float>() + batch * length * inner;
    for (int64_t i = 0, run = 1; i < count; i += run, y += run * inner) {
      const int64_t index = indices[i];
      run = 1;
      if (index < -length || index >= length) {
        std::fill_n(y, inner, 0.0F);
        continue;
      }
      // Slip: a run of negative indices goes on through 0, though -1 and 0 are no neighbours.
      const int64_t end = index < 0 && !faulty ? 0 : length;
      while (merges_runs && i + run < count && index + run < end && indices[i + run] == index + run)
        ++run;
      std::copy_n(x + (index < 0 ? index + length : index) * inner, run * inner, y);
    }
  }
}

}  // namespace

void add_movement(Kernels& kernels) {
  add_pair(kernels, {"corner_block_skipped", "transpose", f32}, all_of_dtype<ASSAY_F32>,
           transpose_in_blocks);
  add_pair(kernels, {"rgb_tail_keeps_source", "transpose", dtypes(ASSAY_U8)},
           all_of_dtype<ASSAY_U8>, transpose_rgb_to_planes);
  add_pair(kernels, {"third_leftover_column_lost", "concat", f32}, all_of_dtype<ASSAY_F32>,
           concat_columns);
  add_pair(kernels, {"copies_on_equal_scales", "concat", dtypes(ASSAY_QASYMM8)},
           all_of_dtype<ASSAY_QASYMM8>, concat_requantizing);
  add_pair(kernels, {"index_run_crosses_zero", "gather", f32}, gather_domain, gather_runs);
}

}  // namespace score::tensors
