#include "datasets/patterns/blocks.h"

#include <cmath>

#include "datasets/patterns/drawing.h"
#include "datasets/patterns/independent.h"
#include "framework/support/random_picks.h"
#include "framework/tensor/block_formats.h"
#include "framework/tensor/block_scales.h"

namespace assay {
namespace {

// The numbers that a field may be given. None means any, as random bytes give.
using Numbers = std::vector<unsigned>;

template <typename Test>
Numbers numbers_where(const std::vector<double>& values, Test test) {
  Numbers numbers;
  for (unsigned number = 0; number < values.size(); ++number) {
    if (test(values[number])) numbers.push_back(number);
  }
  return numbers;
}

unsigned number_nearest(const std::vector<double>& values, double wanted) {
  const auto distance = [&](double value) { return std::abs(value - wanted); };
  return static_cast<unsigned>(std::ranges::min_element(values, {}, distance) - values.begin());
}

Numbers ends_of(const std::vector<double>& values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  return numbers_where(values, [=](double value) { return value == lowest || value == highest; });
}

double largest_magnitude(const std::vector<double>& values) {
  if (values.empty()) return 1;
  const auto [lowest, highest] = std::ranges::minmax(values);
  return std::max(-lowest, highest);
}

Numbers codes_for(const BlockFormat& format, Fill fill) {
  const std::vector<double>& levels = format.levels;
  switch (fill) {
    case Fill::positive:
      return numbers_where(levels, [](double level) { return level > 0; });
    case Fill::negative:  // by the sign of the scale, where it has one
      return numbers_where(levels,
                           [&](double level) { return format.scale_byte ? level > 0 : level < 0; });
    case Fill::signs:
      return numbers_where(
          levels, [&](double level) { return std::abs(level) == format.level_of_signs(); });
    case Fill::extremes:
      return ends_of(levels);
    case Fill::maximum:
      return {number_nearest(levels, largest_magnitude(levels))};
    case Fill::dominant:
      return numbers_where(levels, [](double level) { return std::abs(level) <= 1; });
    default:
      return {};
  }
}

Numbers group_scales_for(const BlockFormat& format, Fill fill) {
  const std::vector<double>& values = format.group_scale_values;
  if (values.empty()) return {};
  switch (fill) {
    case Fill::positive:
    case Fill::negative:
      return numbers_where(values, [](double value) { return value > 0; });
    case Fill::signs:
      return {number_nearest(values, 1)};
    case Fill::exact:
      return numbers_where(values, [](double value) { return value != 0 && std::abs(value) <= 3; });
    case Fill::extremes:
      return ends_of(values);
    case Fill::maximum:
      return {number_nearest(values, largest_magnitude(values))};
    default:
      return {};
  }
}

// Rewrites blocks of random bytes.
class BlockPattern {
 public:
  BlockPattern(const BlockFormat& format, Fill fill)
      : format_(format),
        fill_(fill),
        codes_(codes_for(format, fill)),
        group_scales_(group_scales_for(format, fill)),
        top_level_(largest_magnitude(format.levels)),
        top_group_scale_(format.scale_byte ? largest_magnitude(format.group_scale_values) : 1) {}

  void write(std::byte* block, int64_t number, const ScaleDraw& scales, Random& random) const {
    write_codes(block, number, random);
    if (!format_.scale_byte) return write_float_groups(block, scales, random);
    for (const BitField& field : format_.group_scales) set(field, block, group_scales_, random);
    const double scale = scales.next(top_level_ * top_group_scale_, random);
    write_f16(block + *format_.scale_byte, scale);
    if (format_.offset_byte) write_offsets(block, scale, random);
  }

 private:
  static void set(const BitField& field, std::byte* block, const Numbers& numbers, Random& random) {
    if (!numbers.empty()) field.write(block, any_item(numbers, random));
  }

  void write_codes(std::byte* block, int64_t number, Random& random) const {
    const std::vector<BitField>& codes = format_.codes;
    if (fill_ == Fill::every_value) {
      // Each block starts one code further on, so every place gets every code.
      for (size_t i = 0; i < codes.size(); ++i) codes[i].write(block, number + i);
    } else if (fill_ == Fill::sparse && random.one_in(4)) {
      const unsigned zero = number_nearest(format_.levels, 0);
      for (const BitField& code : codes) code.write(block, zero);
    } else if (fill_ == Fill::extremes && random.one_in(2)) {
      const unsigned end = any_item(codes_, random);
      for (const BitField& code : codes) code.write(block, end);
    } else if (!codes_.empty()) {
      for (const BitField& code : codes) set(code, block, codes_, random);
    }
    if (fill_ == Fill::dominant) {
      const BitField& outlier = any_item(codes, random);
      set(outlier, block, ends_of(format_.levels), random);
    }
  }

  // Where each group's scale is a float of one byte, without a sign.
  void write_float_groups(std::byte* block, const ScaleDraw& scales, Random& random) const {
    for (const BitField& field : format_.group_scales) {
      const double wanted = std::abs(scales.next(top_level_, random));
      field.write(block, number_nearest(format_.group_scale_values, wanted));
    }
  }

  // Offsets are about half of what the codes span, so that the two cancel as in real weights.
  void write_offsets(std::byte* block, double scale, Random& random) const {
    const bool is_subtracted = !format_.group_offsets.empty();
    double offset = scale * top_level_ * random.real(0.3, 0.7) * (is_subtracted ? 1 : -1);
    if (fill_ == Fill::positive || fill_ == Fill::negative || fill_ == Fill::maximum) {
      offset = -offset / 4;
    }
    if (fill_ == Fill::signs) offset = 0;
    if (fill_ == Fill::exact) {
      offset = static_cast<double>(random.integer(-3, 3));
      for (const BitField& field : format_.group_offsets) set(field, block, {0, 1, 2, 3}, random);
    }
    // A block of equal weights has an offset alone.
    if (scale == 0 && random.one_in(2)) offset = random.real(-1, 1) / top_group_scale_;
    write_f16(block + *format_.offset_byte, offset);
  }

  const BlockFormat& format_;
  Fill fill_;
  Numbers codes_;
  Numbers group_scales_;
  double top_level_;
  double top_group_scale_;
};

}  // namespace

bool suits_blocks(Fill fill) {
  constexpr std::array others{Fill::near_one, Fill::wide,   Fill::special, Fill::masked,
                              Fill::ties,     Fill::halves, Fill::offset,  Fill::tiny};
  return std::ranges::count(others, fill) == 0;
}

void fill_blocks(Tensor& tensor, Fill fill, Random& random) {
  fill_random_bytes(tensor, random);
  const DTypeInfo& info = info_of(tensor.dtype());
  const BlockPattern pattern(block_format(tensor.dtype()), fill);
  const int64_t blocks_in_a_row = row_length(tensor) / info.block_elements;
  ScaleDraw scales(fill);
  for (int64_t number = 0; number < tensor.size() / info.block_elements; ++number) {
    if (number % blocks_in_a_row == 0) scales.start_row(random);
    pattern.write(&tensor.bytes()[number * info.block_bytes], number, scales, random);
  }
}

}  // namespace assay
