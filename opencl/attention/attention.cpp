// The host side of the fused attention kernels. None keeps any memory of its own.
#include <algorithm>
#include <numbers>
#include <optional>

#include "opencl/attention/masking.h"
#include "opencl/common/divisor.h"
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/runtime/format.h"

namespace assay::opencl {
namespace {

constexpr int64_t max_lanes_size = 256;

// Shape in shape.cl.
struct Shape {
  int32_t heads;
  int32_t heads_per_key_head;
  int32_t queries;
  int32_t keys;
  int32_t key_size;
  int32_t value_size;
  int32_t causal;
  int32_t storage;
  int32_t y_storage;
  float scale;
};

Shape shape_of(const Call& call) {
  const Tensor q = call.input(0);
  const Tensor v = call.input(2);
  require(has_dtype(q, float_dtypes) && has_dtype(call.output(), float_dtypes),
          "needs queries and results of floats");
  // Heads that share their keys are just more queries, unless a query's row must be its position.
  const bool causal = call.flag("causal") && !needs_masking(call);
  const int64_t sharing = std::max<int64_t>(q.dim(1) / v.dim(1), 1);
  const int64_t folded = causal ? 1 : sharing;
  return {.heads = call.output().size() == 0 ? 0 : narrowed(q.dim(0) * q.dim(1) / folded),
          .heads_per_key_head = narrowed(sharing / folded),
          .queries = narrowed(q.dim(2) * folded),
          .keys = narrowed(v.dim(2)),
          .key_size = narrowed(q.dim(3)),
          .value_size = narrowed(v.dim(3)),
          .causal = causal ? 1 : 0,
          .storage = storage_of(q.dtype()),
          .y_storage = storage_of(call.output().dtype()),
          .scale = static_cast<float>(call.real("scale") * std::numbers::log2e)};
}

int64_t largest_size(const Shape& shape) { return std::max(shape.key_size, shape.value_size); }

Grid grid_of(const Shape& shape, int64_t block_queries) {
  return {narrowed(shape.heads * divide_up(shape.queries, block_queries))};
}

std::optional<Masking> masking_if_needed(const Call& call) {
  if (!needs_masking(call)) return std::nullopt;
  return masking_of(call);
}

void launch(const Call& call, const Kernel& kernel, const Grid& grid, const Shape& shape,
            const std::optional<Masking>& masking = {}) {
  const auto with = [&](const auto&... more) {
    kernel(call, grid, call.input(0), call.input(1), call.input(2), call.output(), shape, more...);
  };
  if (!masking) return with();
  with(masking->mask(call), masking->sinks(call), *masking);
}

auto prepare_lanes(const Call& call) {
  require_cpu(call);
  const Shape shape = shape_of(call);
  require(largest_size(shape) <= max_lanes_size, "needs heads of size 256 or less");
  const std::optional<Masking> masking = masking_if_needed(call);
  const Program program = {"attention/lanes.cl", {{"MASKED", masking ? 1 : 0}}};
  const Kernel kernel(call, program, "attention_lanes", {.items = 1});
  return [=, grid = grid_of(shape, 64)](const Call& run) {
    launch(run, kernel, grid, shape, masking);
  };
}

// The macros of tiled.cl.
struct Tiles {
  int64_t down;
  int64_t across;
  int64_t column_quads;

  int64_t slice() const { return std::max<int64_t>(across, 4); }
  int64_t local_bytes() const {
    const int64_t slices = slice() * std::max(down + across + 2, column_quads * across);
    const int64_t weights_and_parts = 5 * across * (down + 1);
    return 16 * (slices + weights_and_parts);
  }
};

Tiles tiles_of(int64_t items, const Shape& shape) {
  int64_t across = 1;
  while (across * across < items) across *= 2;
  // Each further group across the values computes the scores again.
  const int64_t most_quads = across == 16 ? 2 : 4;
  int64_t quads = 1;
  while (quads < most_quads && 4 * across * quads < shape.value_size) quads *= 2;
  return {.down = items / across, .across = across, .column_quads = quads};
}

Tiles largest_tiles(const Limits& limits, const Shape& shape) {
  int64_t items = limits.group_of(256);
  while (items > 1 && !limits.has_local_room(tiles_of(items, shape).local_bytes())) items /= 2;
  return tiles_of(items, shape);
}

auto prepare_tiled(const Call& call) {
  const Shape shape = shape_of(call);
  if (largest_size(shape) <= max_lanes_size) require_gpu(call);
  const std::optional<Masking> masking = masking_if_needed(call);
  const Tiles tiles = largest_tiles(limits_of(call), shape);
  Grid grid = grid_of(shape, 4 * tiles.down);
  grid.layers = divide_up(shape.value_size, 4 * tiles.across * tiles.column_quads);
  const double work = static_cast<double>(call.input(0).size()) * shape.keys;
  const bool has_whole_quads = shape.key_size % 4 == 0 && shape.value_size % 4 == 0;
  const ByAlignment kernels([&](bool aligned) {
    const bool specialized = aligned && has_whole_quads && worth_specializing(call, work);
    Program program = {"attention/tiled.cl",
                       {{"DOWN", tiles.down},
                        {"ACROSS", tiles.across},
                        {"SLICE", tiles.slice()},
                        {"COLUMN_QUADS", tiles.column_quads},
                        {"ALIGNED", specialized ? 1 : 0},
                        {"MASKED", masking ? 1 : 0}}};
    if (specialized) program.defines.push_back({"STORAGE", shape.storage});
    return Kernel(call, program, "attention_tiled", {tiles.down * tiles.across});
  });
  return
      [=](const Call& run) { launch(run, kernels.get(starts_aligned(run)), grid, shape, masking); };
}

auto prepare_tensor_cores(const Call& call, bool hopper) {
  require_tensor_cores(call, hopper);
  const Shape shape = shape_of(call);
  require(shape.storage != ASSAY_F32 && shape.y_storage == shape.storage && !needs_masking(call),
          "needs f16 or bf16 throughout");
  require(largest_size(shape) <= 128 && shape.key_size % 8 == 0 && shape.value_size % 8 == 0,
          "needs head sizes that are multiples of 8, up to 128");
  const int64_t size = largest_size(shape) <= 64 ? 64 : 128;
  // Two fragments share their reads of keys and values, where the registers hold them.
  int64_t fragments = size == 64 && shape.queries > 64 ? 2 : 1;
  if (hopper || call.tuning(1) != 0) fragments = hopper ? 1 : call.tuning(1);
  const int64_t keys = call.tuning(0);
  const Program program = {.file = "attention/tensor_cores.cl",
                           .defines = {{"A_STORAGE", shape.storage},
                                       {"SIZE", size},
                                       {"FRAGMENTS", fragments},
                                       {"KEYS", keys},
                                       {"HOPPER", hopper ? 1 : 0}},
                           .hopper = hopper,
                           .has_ptx_memory = true};
  const Kernel kernel(call, program, "attention_tensor_cores", {.items = 128});
  return [=, grid = grid_of(shape, 64 * fragments)](const Call& run) {
    launch(run, kernel, grid, shape);
  };
}

}  // namespace

void add_attention(plugin::Plugin& plugin) {
  for (const std::string op : {"attention", "masked_attention"}) {
    plugin.add(describe(op + "_lanes", op, float_dtypes), fitted(prepare_lanes));
    plugin.add(describe(op + "_tiled", op, float_dtypes), fitted(prepare_tiled));
  }
  plugin::Description mma =
      describe("attention_mma", "attention", plugin::dtypes(ASSAY_F16, ASSAY_BF16));
  mma.alignment = 16;
  mma.tunables = {{"keys", {64, 32}}, {"fragments", {0, 1, 2}}};
  plugin.add(mma, fitted([](const Call& call) { return prepare_tensor_cores(call, false); }));
  plugin::Description wgmma = mma;
  wgmma.name = "attention_wgmma";
  wgmma.tunables = {{"keys", {128, 64}}};
  plugin.add(wgmma, fitted([](const Call& call) { return prepare_tensor_cores(call, true); }));
}

}  // namespace assay::opencl
