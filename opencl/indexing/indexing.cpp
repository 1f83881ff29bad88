// The gathers and scatters that take coordinates, and the writes into a cache. One launch turns the
// indices into places, and another moves the slices.
#include "opencl/kernels.h"

#include <algorithm>

#include "opencl/common/items.h"
#include "opencl/indexing/addressing.h"

namespace assay::opencl {
namespace {

constexpr const char* program = "indexing/slices.cl";
constexpr uint64_t index_dtypes = plugin::dtypes(ASSAY_S32, ASSAY_S64);
constexpr int64_t piece_bytes = 16;

// In the order of their numbers in slices.cl.
constexpr std::array<std::string_view, 5> reductions{"none", "add", "mul", "min", "max"};

// Fills `places` from the indices.
Run prepare_places(const Call& call, const Addressing& addressing, const Buffer& places) {
  const int input = addressing.index_input;
  const bool has_indices = input < call.input_count();
  if (has_indices) require_dtype(call.input(input), index_dtypes);
  const int32_t storage = has_indices ? storage_of(call.input(input).dtype()) : 0;
  return [=, kernel = ItemKernel(call, program, "find_places"),
          table = Buffer(call, addressing.table())](const Call& each) {
    kernel(each, addressing.slices(), table, static_cast<int32_t>(addressing.axes.size()),
           static_cast<int32_t>(addressing.coordinates.size()),
           static_cast<int32_t>(addressing.rule),
           has_indices ? Address(each.input(input)) : Address(), storage, has_indices, places);
  };
}

// From an input to the output. Without a buffer of places, the one slice is copied.
Run prepare_move(const Call& call, int input, int64_t slices, int64_t width, bool scatters,
                 const Buffer& places) {
  require_dtype(call.input(input), core_dtypes);
  require(same_format(call.input(input), call.output()), "the output's format is not an input's");
  const int32_t element = bytes_of(call.output());
  const int64_t pieces = divide_up(width * element, piece_bytes);
  return [=, kernel = ItemKernel(call, program, "move_slices")](const Call& each) {
    kernel(each, slices * pieces, pieces, width * element, element, scatters,
           places.handle() != nullptr, places, each.input(input), each.output());
  };
}

Run prepare_conversion(const Call& call, int input, const Addressing& addressing,
                       const Buffer& places) {
  require_dtype(call.input(input), float_dtypes);
  require_dtype(call.output(), float_dtypes);
  const int64_t quads = divide_up(addressing.width, 4);
  return [=, kernel = ItemKernel(call, program, "convert_slices")](const Call& each) {
    const Tensor from = each.input(input);
    kernel(each, addressing.slices() * quads, quads, addressing.width, places, from,
           storage_of(from.dtype()), each.output(), storage_of(each.output().dtype()));
  };
}

Run prepare_reduction(const Call& call, int32_t reduction, const Addressing& addressing,
                      const Buffer& places) {
  require_dtype(call.output(), float_dtypes | index_dtypes);
  require(same_format(call.input(2), call.output()), "the updates' format is not the output's");
  const int64_t quads = divide_up(addressing.width, 4);
  const int64_t lines = addressing.slices() / std::max<int64_t>(addressing.line_length, 1);
  // Each share reads all the places of its line, so there are only enough to fill a GPU.
  constexpr int64_t enough_items = 1 << 15;
  constexpr int64_t least_slices_of_a_share = 8;
  int64_t shares = 1;
  while (device_of(call).gpu && shares < 256 && lines * quads * shares < enough_items &&
         2 * shares * least_slices_of_a_share <= addressing.line_length) {
    shares *= 2;
  }
  return [=, kernel = ItemKernel(call, program, "reduce_slices")](const Call& each) {
    kernel(each, lines * shares * quads, quads, addressing.width, addressing.line_length,
           addressing.line_spacing, shares, reduction, storage_of(each.output().dtype()), places,
           each.input(2), each.output());
  };
}

Run prepare_gather(const Call& call, const Addressing& addressing) {
  const Buffer places(call, addressing.slices() * sizeof(int64_t));
  return [find = prepare_places(call, addressing, places),
          gather = prepare_move(call, 0, addressing.slices(), addressing.width,
                                /*scatters=*/false, places)](const Call& each) {
    find(each);
    gather(each);
  };
}

bool is_in_place(const Call& call) {
  const Address input = call.input(0);
  const Address output = call.output();
  return input.memory == output.memory && input.offset == output.offset;
}

Run prepare_scatter(const Call& call, const Addressing& addressing, int update_input,
                    std::string_view reduction) {
  const Buffer places(call, addressing.slices() * sizeof(int64_t));
  Run scatter;
  if (reduction != "none") {
    const auto number = std::ranges::find(reductions, reduction) - reductions.begin();
    scatter = prepare_reduction(call, static_cast<int32_t>(number), addressing, places);
  } else if (call.input(update_input).dtype() != call.output().dtype()) {
    scatter = prepare_conversion(call, update_input, addressing, places);
  } else {
    scatter = prepare_move(call, update_input, addressing.slices(), addressing.width,
                           /*scatters=*/true, places);
  }
  return [scatter, find = prepare_places(call, addressing, places),
          copy = prepare_move(call, 0, 1, call.output().size(), /*scatters=*/false, Buffer())](
             const Call& each) {
    if (!is_in_place(each)) copy(each);
    find(each);
    scatter(each);
  };
}

}  // namespace

void add_indexing(plugin::Plugin& plugin) {
  const auto add = [&](const char* op, uint64_t dtypes, uint32_t traits, const Prepare& prepare) {
    add_untuned(plugin, op, "slices", dtypes, traits, prepare);
  };
  add("gather_elements", core_dtypes, 0,
      [](const Call& call) { return prepare_gather(call, by_elements(call)); });
  add("gather_nd", core_dtypes, 0, [](const Call& call) {
    return prepare_gather(call, by_tuples(call, static_cast<int>(call.integer("batch_dims"))));
  });
  add("scatter_elements", core_dtypes, ASSAY_IN_PLACE, [](const Call& call) {
    return prepare_scatter(call, by_elements(call), /*update_input=*/2, call.word("reduction"));
  });
  add("scatter_nd", core_dtypes, ASSAY_IN_PLACE, [](const Call& call) {
    return prepare_scatter(call, by_tuples(call, 0), /*update_input=*/2, call.word("reduction"));
  });
  add("scatter_rows", float_dtypes, ASSAY_IN_PLACE, [](const Call& call) {
    return prepare_scatter(call, by_rows(call), /*update_input=*/1, "none");
  });
  add("cache_update", float_dtypes, ASSAY_IN_PLACE, [](const Call& call) {
    return prepare_scatter(call, by_positions(call), /*update_input=*/1, "none");
  });
}

}  // namespace assay::opencl
