// Turns a tensor of indices into places. The first input, and what is taken from it or put into it,
// are cut into slices of one width; a place is the number of a slice of the former.
#pragma once

#include <span>
#include <vector>

#include "neon/operands.h"

namespace assay::neon {

class Places {
 public:
  // Of a slice whose index is out of range.
  static constexpr int64_t nowhere = -1;

  // One for each op, or pair of a gather and a scatter.
  static Places of_elements(const Call& call);
  static Places of_tuples(const Call& call, int batch_axes);
  static Places of_rows(const Call& call);
  static Places of_cache(const Call& call);

  int64_t width() const { return width_; }
  // The place of each slice, under this run's indices. Valid until the next call.
  std::span<const int64_t> find(const Call& call);

 private:
  // An axis along which the slices lie, with its steps in places and in the indices.
  struct SliceAxis {
    int64_t size, place_step, index_step;
  };
  // An axis of the first input that an index addresses.
  struct Addressed {
    int64_t length, place_step;
  };
  enum class Rule : uint8_t {
    from_either_end,
    from_the_start,
    in_sequence,  // the last axis of the slices goes on from the index
    in_a_circle,
  };

  Places(const Call& call, int index_input, Rule rule, int64_t width, std::vector<SliceAxis> axes,
         std::vector<Addressed> addressed);
  void find_in_row(int64_t first_place, const int64_t* indices, int64_t* places) const;

  int index_input_;
  Rule rule_;
  int64_t width_;
  std::vector<SliceAxis> axes_;
  std::vector<Addressed> addressed_;
  std::vector<int64_t> indices_;
  std::vector<int64_t> places_;
};

}  // namespace assay::neon
