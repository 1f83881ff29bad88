// roi_align and box_nms_limit.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "tests/fast_paths/tensors/pair.h"
#include "tests/fast_paths/tensors/taps.h"

namespace score::tensors {
namespace {

void roi_align_domain(const Call& call) {
  for (const Tensor& tensor : {call.input(0), call.input(1), call.output()})
    require_dtype(tensor, ASSAY_F32);
  require(call.word("mode") == "avg", "only avg");
}

struct Sampling {
  double scale;
  int64_t ratio;
  bool half_pixel;
};

// A region along one axis.
struct Extent {
  Extent(const Sampling& sampling, float from, float to, int64_t bins)
      : start(sampling.scale * from) {
    double size = sampling.scale * to - start;
    if (sampling.half_pixel) {
      start -= 0.5;
    } else {
      size = std::max(size, 1.0);
    }
    bin_size = size / static_cast<double>(bins);
    // A region that needs more samples than this has no defined result.
    constexpr double most_samples = 4096;
    if (sampling.ratio > 0) {
      samples = sampling.ratio;
    } else if (bin_size > 0 && bin_size <= most_samples) {
      samples = static_cast<int64_t>(std::ceil(bin_size));
    }
  }

  // Fills `room` with the samples of a bin that touch the image.
  std::span<const Tap> taps(int64_t bin, int64_t size, int64_t stride, std::span<Tap> room) const {
    size_t count = 0;
    for (int64_t i = 0; i < samples; ++i) {
      const double fraction = (static_cast<double>(i) + 0.5) / static_cast<double>(samples);
      const double coordinate = start + (static_cast<double>(bin) + fraction) * bin_size;
      if (coordinate >= -1 && coordinate <= static_cast<double>(size))
        room[count++] = tap_at(coordinate, size, stride);
    }
    return room.first(count);
  }

  double start;
  double bin_size;
  int64_t samples = 0;
};

template <int lanes>
void pool_region(const Call& call, const float* x, const Extent& rows, const Extent& columns,
                 std::span<Tap> room, float* y) {
  const Tensor input = call.input(0);
  const int64_t channels = input.dim(3);
  const auto count = static_cast<double>(std::max<int64_t>(rows.samples * columns.samples, 1));
  for (int64_t bin_row = 0; bin_row < call.output().dim(1); ++bin_row) {
    const auto row_taps = rows.taps(bin_row, input.dim(1), input.dim(2) * channels, room);
    for (int64_t bin_column = 0; bin_column < call.output().dim(2); ++bin_column) {
      const auto column_taps =
          columns.taps(bin_column, input.dim(2), channels, room.subspan(rows.samples));
      for (int64_t first = 0; first < channels; first += lanes) {
        std::array<double, lanes> sums = {};
        for (const Tap& row : row_taps) {
          for (const Tap& column : column_taps) {
            for (int i = 0; i < lanes; ++i) sums[i] += bilinear(x + first + i, row, column);
          }
        }
        for (const double sum : sums) *y++ = static_cast<float>(sum / count);
      }
    }
  }
}

// The vector path keeps a bin's taps on the stack.
void roi_align_with_stack_taps(const Call& call, bool faulty) {
  constexpr int64_t stack_samples = 8;
  const Tensor input = call.input(0);
  const Tensor output = call.output();
  const Sampling sampling{call.real("spatial_scale"), call.integer("sampling_ratio"),
                          call.word("coordinate_transformation_mode") == "half_pixel"};
  const bool has_whole_vectors = input.dim(3) % 4 == 0;
  std::array<Tap, 2 * stack_samples> stack_taps;
  std::vector<Tap> heap_taps;
  for (int64_t region = 0; region < output.dim(0); ++region) {
    float* y = output.data<float>() + region * output.size(1, 4);
    const int64_t image = call.input(2).data<int32_t>()[region];
    if (image < 0 || image >= input.dim(0)) {
      std::fill_n(y, output.size(1, 4), 0.0F);
      continue;
    }
    const float* x = input.data<float>() + image * input.size(1, 4);
    const float* box = call.input(1).data<float>() + 4 * region;
    Extent rows(sampling, box[1], box[3], output.dim(1));
    Extent columns(sampling, box[0], box[2], output.dim(2));
    // Slip: a grid too large for the stack is thinned, and not sent to the general path.
    if (faulty && has_whole_vectors) {
      rows.samples = std::min(rows.samples, stack_samples);
      columns.samples = std::min(columns.samples, stack_samples);
    }
    if (has_whole_vectors && std::max(rows.samples, columns.samples) <= stack_samples) {
      pool_region<4>(call, x, rows, columns, stack_taps, y);
    } else {
      heap_taps.resize(rows.samples + columns.samples);
      pool_region<1>(call, x, rows, columns, heap_taps, y);
    }
  }
}

void nms_domain(const Call& call) {
  for (const Tensor& tensor : {call.input(0), call.input(1), call.output(0), call.output(1)})
    require_dtype(tensor, ASSAY_F32);
  for (int i = 2; i < call.output_count(); ++i) require_dtype(call.output(i), ASSAY_S32);
  require(call.word("method") == "hard", "only hard");
}

// Detections are indices into the scores.
using Detections = std::vector<int64_t>;

struct Overlap {
  bool suppresses(int64_t kept, int64_t other) const {
    const float* a = boxes + 4 * kept;
    const float* b = boxes + 4 * other;
    const auto side = [this](double from, double to) { return to - from + (plus_one ? 1 : 0); };
    const auto shared = [&](int axis) {
      return std::max(side(std::max(a[axis], b[axis]), std::min(a[axis + 2], b[axis + 2])), 0.0);
    };
    const auto area = [&](const float* box) { return side(box[0], box[2]) * side(box[1], box[3]); };
    const double common = shared(0) * shared(1);
    const double whole = area(a) + area(b) - common;
    const double iou = whole > 0 ? common / whole : 0;
    return plus_one ? iou > threshold : iou >= threshold;
  }

  const float* boxes;
  double threshold;
  bool plus_one;
};

void suppress(const Detections& ranked, const Overlap& overlap, Detections& kept) {
  const auto earlier = std::ssize(kept);
  for (const int64_t candidate : ranked) {
    const auto suppresses = [&](int64_t better) { return overlap.suppresses(better, candidate); };
    if (std::none_of(kept.begin() + earlier, kept.end(), suppresses)) kept.push_back(candidate);
  }
}

constexpr int64_t word_bits = 64;

void suppress_by_masks(const Detections& ranked, const Overlap& overlap, bool faulty,
                       Detections& kept) {
  const int64_t count = std::ssize(ranked);
  std::vector<uint64_t> removed((count + word_bits - 1) / word_bits);
  for (int64_t i = 0; i < count; ++i) {
    if ((removed[i / word_bits] >> (i % word_bits) & 1) != 0) continue;
    kept.push_back(ranked[i]);
    for (int64_t word = i / word_bits; word < std::ssize(removed); ++word) {
      // Slip: every word starts past the box's own bit, as only the box's own word should.
      const int64_t first_bit = faulty || word == i / word_bits ? i % word_bits + 1 : 0;
      const int64_t end_bit = std::min(word_bits, count - word * word_bits);
      for (int64_t bit = first_bit; bit < end_bit; ++bit) {
        if (overlap.suppresses(ranked[i], ranked[word * word_bits + bit]))
          removed[word] |= uint64_t{1} << bit;
      }
    }
  }
}

// The detections of the image that has the rows from `first` up to `end`.
Detections detect(const Call& call, int64_t first, int64_t end, bool faulty) {
  const float* scores = call.input(0).data<float>();
  const int64_t classes = call.input(0).dim(1);
  const double threshold = call.real("score_threshold");
  const double least_score = call.real("nms_score_threshold");
  const int64_t limit = call.integer("max_detections");
  const Overlap overlap{call.input(1).data<float>(), call.real("iou"), call.flag("plus_one")};
  const auto ranks_higher = [=](int64_t a, int64_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  };
  Detections kept;
  Detections ranked;
  for (int64_t label = 1; label < classes; ++label) {
    ranked.clear();
    for (int64_t index = first * classes + label; index < end * classes; index += classes) {
      if (scores[index] > threshold) ranked.push_back(index);
    }
    std::ranges::sort(ranked, ranks_higher);
    // The best of a class is taken before any score is held against the second threshold.
    while (ranked.size() > 1 && scores[ranked.back()] < least_score) ranked.pop_back();
    if (std::ssize(ranked) > word_bits) {
      suppress_by_masks(ranked, overlap, faulty, kept);
    } else {
      suppress(ranked, overlap, kept);
    }
  }
  if (limit >= 0 && std::ssize(kept) > limit) {
    ranked = kept;
    std::ranges::nth_element(ranked, ranked.begin() + limit, ranks_higher);
    std::erase_if(kept, [&](int64_t index) { return !ranks_higher(index, ranked[limit]); });
  }
  return kept;
}

void box_nms_limit(const Call& call, bool faulty) {
  const int64_t rows = call.input(0).dim(0);
  const int64_t classes = call.input(0).dim(1);
  const int32_t* images = call.input(2).data<int32_t>();
  int64_t count = 0;
  for (int64_t first = 0, end = 0; first < rows; first = end) {
    while (end < rows && images[end] == images[first]) ++end;
    for (const int64_t index : detect(call, first, end, faulty)) {
      call.output(0).data<float>()[count] = call.input(0).data<float>()[index];
      std::copy_n(call.input(1).data<float>() + 4 * index, 4,
                  call.output(1).data<float>() + 4 * count);
      call.output(2).data<int32_t>()[count] = static_cast<int32_t>(index % classes);
      call.output(3).data<int32_t>()[count] = images[first];
      ++count;
    }
  }
  *call.output(4).data<int32_t>() = static_cast<int32_t>(count);
}

}  // namespace

void add_detection(Kernels& kernels) {
  add_pair(kernels, {"large_grid_thinned", "roi_align", f32}, roi_align_domain,
           roi_align_with_stack_taps);
  add_pair(kernels, {"mask_words_start_late", "box_nms_limit", f32}, nms_domain, box_nms_limit);
}

}  // namespace score::tensors
