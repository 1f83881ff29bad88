// arg_max and top_k.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

// NaN is above every number.
template <typename T>
bool is_above(T a, T b) {
  return a > b || (std::isnan(a) && !std::isnan(b));
}

// Whether a later element replaces the best so far.
template <typename T>
bool replaces(T later, T best, bool last) {
  return last ? !is_above(best, later) : is_above(later, best);
}

template <typename T>
int64_t position_of_max(const T* x, int64_t first, int64_t end, int64_t stride, bool last) {
  int64_t best = first;
  for (int64_t i = first + 1; i < end; ++i) {
    if (replaces(x[i * stride], x[best * stride], last)) best = i;
  }
  return best;
}

template <AssayDType dtype>
void arg_max_domain(const Call& call) {
  require_dtype(call.input(0), dtype);
  require_dtype(call.output(), ASSAY_S32);
}

template <typename T>
void arg_max(const Call& call) {
  const Around around(call.input(0), call.integer("axis"));
  const bool last = call.flag("last");
  const T* x = call.input(0).data<T>();
  int32_t* y = call.output().data<int32_t>();
  for (int64_t row = 0; row < around.rows(); ++row) {
    y[row] = static_cast<int32_t>(
        position_of_max(x + around.at(row, 0), 0, around.length, around.inner, last));
  }
}

// Each lane keeps its maximum, and the number of the vector that had it.
template <typename Counter>
int32_t position_by_lanes(const uint8_t* x, int64_t length) {
  constexpr int64_t lanes = 16;
  std::array<uint8_t, lanes> maxima = {};
  std::array<Counter, lanes> vectors = {};
  for (int64_t i = 0; i < length; ++i) {
    if (x[i] <= maxima[i % lanes]) continue;
    maxima[i % lanes] = x[i];
    vectors[i % lanes] = static_cast<Counter>(i / lanes);
  }
  const uint8_t maximum = std::ranges::max(maxima);
  int64_t best = length;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    if (maxima[lane] == maximum) best = std::min(best, vectors[lane] * lanes + lane);
  }
  return static_cast<int32_t>(best);
}

void arg_max_in_lanes(const Call& call, bool faulty) {
  const auto [outer, length, inner] = Around(call.input(0), call.integer("axis"));
  if (inner != 1 || length < 64 || call.flag("last")) return arg_max<uint8_t>(call);
  // Slip: the counters are as narrow as the values, and wrap after 256 vectors.
  const auto search = faulty ? position_by_lanes<uint8_t> : position_by_lanes<uint32_t>;
  const uint8_t* x = call.input(0).data<uint8_t>();
  int32_t* y = call.output().data<int32_t>();
  for (int64_t row = 0; row < outer; ++row) y[row] = search(x + row * length, length);
}

// With fewer rows than threads, the threads share each long row.
void arg_max_across_threads(const Call& call, bool faulty) {
  const auto [outer, length, inner] = Around(call.input(0), call.integer("axis"));
  const int64_t threads = call.threads();
  if (inner != 1 || outer >= threads || length < 8192) return arg_max<float>(call);
  const bool last = call.flag("last");
  // Slip: the parts are merged as if a tie always went to the first.
  const bool last_part_wins = last && !faulty;
  const int64_t share = (length + threads - 1) / threads;
  const float* x = call.input(0).data<float>();
  for (int64_t row = 0; row < outer; ++row, x += length) {
    int64_t best = position_of_max(x, 0, share, 1, last);
    for (int64_t first = share; first < length; first += share) {
      const int64_t found = position_of_max(x, first, std::min(first + share, length), 1, last);
      if (replaces(x[found], x[best], last_part_wins)) best = found;
    }
    call.output().data<int32_t>()[row] = static_cast<int32_t>(best);
  }
}

struct Ranking {
  bool operator()(int32_t a, int32_t b) const {
    if (is_above(x[a * stride], x[b * stride])) return largest;
    if (is_above(x[b * stride], x[a * stride])) return !largest;
    return a < b;
  }

  const float* x;
  int64_t stride;
  bool largest;
};

void keep_best(std::vector<int32_t>& positions, int64_t k, const Ranking& ranking) {
  std::partial_sort(positions.begin(), positions.begin() + k, positions.end(), ranking);
  positions.resize(k);
}

void top_k_domain(const Call& call) {
  all_of_dtype<ASSAY_F32>(call);
  require_dtype(call.output(1), ASSAY_S32);
}

// For a small k, the first quarter of a row sets a threshold that few of the rest pass.
void top_k_past_threshold(const Call& call, bool faulty) {
  constexpr size_t capacity = 256;
  const Around from(call.input(0), call.integer("axis"));
  const Around to(call.output(), call.integer("axis"));
  const int64_t k = to.length;
  const bool largest = call.flag("largest");
  const bool filters = from.inner == 1 && from.length >= 512 && k <= 8;
  const int64_t sorted_length = filters ? from.length / 4 : from.length;
  float* values = call.output(0).data<float>();
  int32_t* indices = call.output(1).data<int32_t>();
  std::vector<int32_t> best;
  for (int64_t row = 0; row < from.rows(); ++row) {
    const Ranking ranking{call.input(0).data<float>() + from.at(row, 0), from.inner, largest};
    best.resize(sorted_length);
    std::iota(best.begin(), best.end(), 0);
    keep_best(best, k, ranking);
    const int32_t threshold = best.back();
    for (int64_t i = sorted_length; i < from.length; ++i) {
      if (!ranking(static_cast<int32_t>(i), threshold)) continue;
      if (best.size() == capacity) {
        // Slip: a full buffer ends the search, which a row with a trend brings about.
        if (faulty) break;
        keep_best(best, k, ranking);
      }
      best.push_back(static_cast<int32_t>(i));
    }
    if (filters) keep_best(best, k, ranking);
    const int64_t first = to.at(row, 0);
    for (int64_t i = 0; i < k; ++i) {
      values[first + i * to.inner] = ranking.x[best[i] * from.inner];
      indices[first + i * to.inner] = best[i];
    }
  }
}

}  // namespace

void add_selection(Kernels& kernels) {
  add_pair(kernels, {"byte_counters_wrap", "arg_max", dtypes(ASSAY_QASYMM8)},
           arg_max_domain<ASSAY_QASYMM8>, arg_max_in_lanes);
  add_pair(kernels, {"thread_merge_ignores_last", "arg_max", f32}, arg_max_domain<ASSAY_F32>,
           arg_max_across_threads);
  add_pair(kernels, {"candidate_buffer_fills", "top_k", f32}, top_k_domain, top_k_past_threshold);
}

}  // namespace score::tensors
