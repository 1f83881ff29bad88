#include "datasets/generation/constants.h"

#include <algorithm>
#include <vector>

namespace assay {
namespace {

std::string draw_real(Draw& draw, const std::string& name) {
  const std::vector<std::string> reals{"2",   "2",     "0.5", "0.5", "1",     "0",   "-0",
                                       "-1",  "3",     "-2",  "4",   "-0.5",  "6",   "255",
                                       "1.5", "0.125", "0.1", "inf", "0.333", "-inf"};
  return reals[draw.between(name, 0, std::ssize(reals) - 1)];
}

int64_t draw_integer(Draw& draw, const std::string& name, const IntegerRange& range) {
  const int64_t drawn = draw.one_of(
      name, {2, 2, 1, 0, -1, 4, 3, 8, -2, 7, 10, 64, -16, 255, 65536, INT64_MIN, INT64_MAX});
  return std::clamp(drawn, range.min, range.max);
}

}  // namespace

std::optional<std::string> draw_constant(Draw& draw, const std::string& name, DType dtype) {
  if (!is_float(dtype) && !is_integer(dtype)) return std::nullopt;
  if (draw.one_in(name + " is filled", 4)) return std::nullopt;
  if (is_float(dtype)) return draw_real(draw, name + " real");
  return std::to_string(draw_integer(draw, name + " integer", integer_range(dtype)));
}

}  // namespace assay
