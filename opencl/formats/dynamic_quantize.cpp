#include "opencl/kernels.h"

#include <algorithm>
#include <bit>

#include "opencl/common/divisor.h"
#include "opencl/common/lines.h"
#include "opencl/formats/runs.h"

namespace assay::opencl {
namespace {

// Spans in dynamic_quantize.cl.
struct Spans {
  int64_t row_length;
  int64_t length;
  int64_t part_length;
  int32_t count;
  int32_t in_a_row;
  int32_t parts;
  int32_t team;
  int32_t storage;
  int32_t symmetric;
};

Spans spans_of(const Call& call) {
  const Tensor x = call.input(0);
  const int64_t span = call.integer("span");
  const bool is_whole = span == 0 || x.rank() == 0;
  const int64_t row_length = is_whole ? x.size() : x.dim(-1);
  const int64_t length = is_whole ? row_length : std::min(span, row_length);
  return {.row_length = row_length,
          .length = length,
          .part_length = length,
          .count = narrowed(call.output(1).size()),
          .in_a_row = length == 0 ? 1 : narrowed(divide_up(row_length, length)),
          .parts = 1,
          .team = 1,
          .storage = storage_of(x.dtype()),
          .symmetric = call.flag("symmetric") ? 1 : 0};
}

void share_out(const Call& call, int64_t group, Spans& spans) {
  const int64_t runs = divide_up(spans.length, run_length);
  const auto wanted = static_cast<uint64_t>(divide_up(runs, vectors_per_item(call, 1)));
  spans.team = static_cast<int32_t>(std::min(group, static_cast<int64_t>(std::bit_ceil(wanted))));
  // A second launch has to join the parts, so each must be worth that.
  const int64_t least_runs = spans.team * (device_of(call).gpu ? vectors_per_item(call, 2) : 4096);
  const int64_t items = std::max<int64_t>(int64_t{spans.count} * spans.team, 1);
  const int64_t parts = std::min(items_to_fill(call) / items, runs / least_runs);
  if (parts < 2) return;
  spans.part_length = divide_up(runs, parts) * run_length;
  spans.parts = narrowed(divide_up(spans.length, spans.part_length));
}

Run prepare_dynamic_quantize(const Call& call) {
  const uint64_t code_dtype = plugin::dtypes(call.flag("symmetric") ? ASSAY_S8 : ASSAY_U8);
  require_dtype(call.input(0), any_float_dtypes);
  require_dtype(call.output(0), code_dtype);
  require_dtype(call.output(1), plugin::dtypes(ASSAY_F32));
  require_dtype(call.output(2), code_dtype);

  const Kernel quantize = format_kernel(call, "quantize_spans");
  Spans spans = spans_of(call);
  share_out(call, quantize.group_items(), spans);
  const int64_t teams = narrowed(int64_t{spans.count} * spans.parts);
  const Grid grid = quantize.grid_for(teams * spans.team);
  Kernel find_ranges;
  Buffer ranges;
  if (spans.parts > 1) {
    find_ranges = format_kernel(call, "find_ranges");
    ranges = Buffer(call, teams * 2 * sizeof(float));
  }
  return [=](const Call& call) {
    if (find_ranges) find_ranges(call, grid, call.input(0), ranges, spans);
    quantize(call, grid, call.input(0), call.output(0), call.output(1), call.output(2), ranges,
             spans);
  };
}

}  // namespace

void add_dynamic_quantize(plugin::Plugin& plugin) {
  add_kernel(plugin, "dynamic_quantize", "teams", float_dtypes, 0, prepare_dynamic_quantize);
}

}  // namespace assay::opencl
