// How an op picks the shapes and parameters of a generated case.
#pragma once

#include <assay/tensor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// What a size counts, and so which values are usual for it.
enum class Extent : uint8_t { any, batch, channels, side };

// What Op::draw makes: a case without its dtypes and fill.
struct Outline {
  std::vector<Shape> inputs = {};  // the optional ones too
  // As a case line spells them. assay draws the flags, words and reals that are not here.
  std::map<std::string, std::string> params = {};
  // By input: "SCALE,ZERO_POINT", where a quantized one can have no other.
  std::map<size_t, std::string> fixed_quantization = {};
  bool may_widen = true;        // whether a 16-bit float output may be asked for in f32
  bool may_requantize = false;  // whether one that inherits its quantization may get another
  // The oracle's time for each element and operation, over that of add or matmul. Cases are so much
  // smaller.
  double oracle_effort = 1;
  // By input. Before Op::draw, assay sets those that it has chosen: the first input's if that
  // holds blocks, and each of Input::other_dtypes. Op::draw may change them, or set more.
  std::map<size_t, DType> dtypes = {};
};

// Every choice has a name, and gives the same value when it is asked for again. assay calls
// Op::draw several times for one case: it grows some sizes and shrinks others until the case has
// the cost that it wants, and it learns which values of each choice a kernel accepts. So Op::draw
// must depend on its choices alone. If `resolve` refuses the outline, assay draws another.
class Draw {
 public:
  Draw() = default;
  Draw(const Draw&) = delete;
  Draw& operator=(const Draw&) = delete;
  virtual ~Draw() = default;

  // Mostly small, now and then 0, and in its turn as large as `most` and the case's cost allow.
  virtual int64_t size(const std::string& name, Extent extent, int64_t most) = 0;
  int64_t size(const std::string& name, Extent extent = Extent::any) {
    return size(name, extent, INT64_MAX);
  }
  // The most usual value comes first. One that is listed twice is twice as likely.
  virtual int64_t one_of(const std::string& name, const std::vector<int64_t>& values) = 0;
  // For a short range, with both its ends.
  int64_t between(const std::string& name, int64_t low, int64_t high);
  bool one_in(const std::string& name, int chances);

  // What the last axis of this input must be a multiple of: 1, unless it holds blocks.
  int64_t block_of(size_t input) const;

  // Of a rank from `least_rank` to 6.
  Shape shape(int least_rank = 0);
  // Picks an axis, most often the last, and sets the parameter "axis" to it.
  int axis(int rank);
  // Shapes that broadcast to one, in every way: as scalars, rows, columns and whole.
  std::vector<Shape> broadcasting(const Shape& whole, int operands);

  void set(const std::string& param, const std::vector<int64_t>& integers);
  // "" stands for the default.
  void set_one_of(const std::string& param, const std::vector<std::string>& values);

  Outline outline;
  DType case_dtype = DType::f32;
};

}  // namespace assay
