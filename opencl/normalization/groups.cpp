#include <algorithm>

#include "opencl/common/lines.h"
#include "opencl/common/walk.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// Parts in groups.cl.
struct Parts {
  Divisor vectors, parts;
  int64_t items;
  int64_t positions, channels, part_length;
};

Parts parts_of(const Call& call, const Split& split) {
  const Tensor x = call.input(0);
  const int64_t positions = x.size(1, x.rank() - 1);
  const int64_t vectors = divide_up(x.dim(-1), split.lanes);
  // Short enough for neighbouring work-items to share cache lines, and to fill a GPU.
  const int64_t part_length =
      std::clamp<int64_t>(x.dim(0) * positions * vectors / items_to_fill(call), 16, 64);
  const int64_t parts = divide_up(positions, part_length);
  return {.vectors = Divisor(vectors),
          .parts = Divisor(parts),
          .items = x.dim(0) * parts * vectors,
          .positions = positions,
          .channels = x.dim(-1),
          .part_length = part_length};
}

Buffer floats(const Call& call, int64_t count) { return {call, count * sizeof(float)}; }

class GroupNorm {
 public:
  explicit GroupNorm(const Call& call)
      : split_(split_for_any_dtype(call)),
        parts_(parts_of(call, split_)),
        images_(call.input(0).dim(0)),
        width_(parts_.channels / call.integer("groups")),
        groups_(with_teams(call, split_,
                           {images_ * call.integer("groups"), width_ * parts_.parts.value, 1},
                           items_to_fill(call), /*in_parts=*/false)),
        walk_(call, split_,
              {{images_, {parts_.positions * parts_.channels, parts_.channels, 0}},
               {parts_.positions, {parts_.channels, 0, 0}},
               {parts_.channels, {1, 1, 1}}}),
        sums_(floats(call, groups_.outer * groups_.length)),
        means_(floats(call, images_ * parts_.channels)),
        scales_(floats(call, images_ * parts_.channels)),
        sum_parts_(kernel(call, "sum_parts")),
        average_groups_(kernel(call, "average_groups", scratch_bytes())),
        normalize_groups_(kernel(call, "normalize_groups")) {}

  void operator()(const Call& call) const {
    find_statistic(call, /*of_squares=*/false, means_);
    find_statistic(call, /*of_squares=*/true, scales_);
    const auto format = [&](int input) { return format_of(call.input(input)); };
    walk_(normalize_groups_, call, call.input(0), Address(means_), Address(scales_), call.input(1),
          call.input(2), call.output(), format(0), format(1), format(2), format_of(call.output()));
  }

 private:
  int64_t scratch_bytes() const { return split_.group * int64_t{sizeof(float)}; }

  Kernel kernel(const Call& call, const char* name, int64_t local_bytes = 0) const {
    return split_.kernel(call, {"normalization/groups.cl"}, name, local_bytes);
  }

  void find_statistic(const Call& call, bool of_squares, const Buffer& statistic) const {
    sum_parts_(call, grid_of_items(parts_.items), parts_, call.input(0), format_of(call.input(0)),
               Address(means_), of_squares, Address(sums_));
    average_groups_(call, groups_.grid(split_), groups_,
                    LocalBytes{static_cast<size_t>(scratch_bytes())}, Address(sums_), width_,
                    static_cast<float>(width_ * parts_.positions), of_squares,
                    real_parameter(call, "epsilon"), Address(statistic));
  }

  Split split_;
  Parts parts_;
  int64_t images_;
  int64_t width_;  // the channels of one group
  Lines groups_;
  Walk walk_;
  Buffer sums_, means_, scales_;
  Kernel sum_parts_, average_groups_, normalize_groups_;
};

Run prepare_group_norm(const Call& call) {
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), float_dtypes);
  require_dtype(call.output(), float_dtypes);
  if (call.output().size() == 0) return [](const Call&) {};
  return GroupNorm(call);
}

}  // namespace

void add_group_norm(plugin::Plugin& plugin) {
  add_kernel(plugin, "group_norm", "parts", float_dtypes, ASSAY_IN_PLACE, prepare_group_norm);
}

}  // namespace assay::opencl
