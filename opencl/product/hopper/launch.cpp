#include "opencl/product/hopper/launch.h"

#include <algorithm>
#include <cmath>

namespace assay::opencl::hopper {
namespace {

constexpr int64_t counter_spacing = 8;   // words, so that each has a sector of its own
constexpr int64_t most_steps = 1 << 24;  // times the splits, they must fit an int
constexpr int64_t warpgroup_items = 128;
constexpr int64_t warp_items = 32;
constexpr int64_t registers = 168;  // for three warps on a quarter of a compute unit

// Each band reads all of b. If that stays in the cache, low bands read a from memory just once.
int64_t band_rows(const Workload& workload) {
  return b_bytes(workload) <= cache_bytes / 2 ? 512 : 2048;
}

Schedule schedule_of(const Workload& workload, const Tile& tile) {
  const int64_t down = tiles_down(workload, tile);
  const int64_t across = divide_up(workload.columns, tile.width);
  const int64_t bands = divide_up(down * tile.slabs * slab_rows, band_rows(workload));
  const int64_t band_height = divide_up(down, bands);
  const int64_t last_band = (down - 1) / band_height;
  const int64_t slices = divide_up(workload.channels, tile.slice);
  const int64_t end = round_up(workload.channels, part_depth);
  const int64_t tail_channel = std::max<int64_t>(end - tile.slice, 0);
  const int64_t after_whole_slices = (slices - 1) * tile.slice;
  return {.splits = Divisor(tile.splits),
          .layer_tiles = Divisor(down * across),
          .band_tiles = Divisor(band_height * across),
          .band_height = Divisor(band_height),
          .last_band_height = Divisor(down - last_band * band_height),
          .last_band = narrowed(last_band),
          .across = narrowed(across),
          .turns = narrowed(tiles_of(workload, tile) * tile.splits),
          .slices = narrowed(slices),
          .tail_channel = narrowed(tail_channel),
          .skipped_parts = narrowed((after_whole_slices - tail_channel) / part_depth),
          .tail_parts = narrowed((end - after_whole_slices) / part_depth),
          .last_column = narrowed(last_start(workload.columns, tile.width))};
}

// Whether layer n is batch n, with each operand's n-th or only matrix.
bool can_be_counted(const std::vector<Layer>& layers, const Schedule& schedule) {
  for (int32_t index = 0; index < std::ssize(layers); ++index) {
    const Layer& layer = layers[index];
    if (layer.batch != index || layer.a_matrix != index * schedule.a_is_batched ||
        layer.b_matrix != index * schedule.b_is_batched) {
      return false;
    }
  }
  return true;
}

Program program_of(const Call& call, const Convolution& convolution, const Workload& workload,
                   const Tile& tile, bool is_plain) {
  const Finish finish = finish_of(call);
  // Small cases of an op share one way to finish.
  const bool does_both = is_small(workload) && call.op() != "matmul";
  const bool adds_bias = does_both || call.input_count() > 2;
  const bool clamps = does_both || finish.low > -INFINITY || finish.high < INFINITY;
  return {.file = "product/hopper/product.cl",
          .defines = {{"HOPPER", 1},
                      {"A_STORAGE", finish.storage},
                      {"A_ALONG_ROWS", convolution.a_along_rows},
                      {"B_ALONG_ROWS", convolution.b_along_rows},
                      {"PLAIN", is_plain},
                      {"ADDS_BIAS", adds_bias},
                      {"CLAMPS", clamps},
                      {"CONSUMERS", tile.consumers()},
                      {"SLABS_EACH", tile.slabs / tile.consumers()},
                      {"WIDTH", tile.width},
                      {"B_BLOCK", tile.block()},
                      {"SLICE", tile.slice},
                      {"SPLIT", tile.splits > 1},
                      {"STAGES", stages_of(workload, tile)},
                      {"PIECE", tile.piece()},
                      {"STORES_BOXES", workload.stores_boxes && tile.splits == 1},
                      {"COUNTER_SPACING", counter_spacing}},
          .hopper = true,
          .has_ptx_memory = true,
          .registers = registers};
}

}  // namespace

Workload workload_of(const Convolution& convolution) {
  const Geometry geometry = geometry_of(convolution);
  const std::vector<Layer> layers = layers_of(convolution);
  int64_t fewest_taps = most_steps;
  double all_taps = 0;
  for (const Layer& layer : layers) {
    const int64_t taps = int64_t{layer.x.taps} * layer.y.taps;
    require(taps * divide_up(convolution.channels, narrow_slice) < most_steps,
            "the depth is too long");
    fewest_taps = std::min(fewest_taps, taps);
    all_taps += static_cast<double>(taps);
  }
  const bool is_scattered = geometry.x.output_step > 1 || geometry.y.output_step > 1;
  return {.layers = std::ssize(layers),
          .slabs = slabs_of(geometry),
          .slab_pixels = box_pixels(geometry),
          .columns = geometry.columns,
          .channels = convolution.channels,
          .fewest_taps = fewest_taps,
          .mean_taps = all_taps / static_cast<double>(layers.size()),
          .b_along_rows = convolution.b_along_rows,
          .stores_boxes = geometry.columns % chunk_elements == 0 && !is_scattered};
}

Launch::Launch(const Call& call, const Convolution& convolution, const Tile& tile)
    : geometry_(geometry_of(convolution)), finish_(finish_of(call)) {
  const Workload workload = workload_of(convolution);
  maps_ = maps_of(call, convolution, geometry_, workload, tile);
  schedule_ = schedule_of(workload, tile);
  schedule_.stage_bytes = narrowed(maps_.stage_bytes);
  schedule_.a_is_batched = convolution.a.view().matrix.size > 1;
  schedule_.b_is_batched = convolution.b.view().matrix.size > 1;
  const std::vector<Layer> layers = layers_of(convolution);
  if (!can_be_counted(layers, schedule_)) layers_ = Buffer(call, layers);
  if (tile.splits > 1) {
    const int64_t sums = schedule_.turns * tile.slabs * slab_rows * tile.width;
    const int64_t warps =
        tiles_of(workload, tile) * tile.consumers() * warpgroup_items / warp_items;
    partials_ = Buffer(call, sums * sizeof(float));
    counters_ = Buffer(call, std::vector<uint32_t>(warps * counter_spacing));
  }
  const int64_t items = tile.consumers() * (warpgroup_items + warp_items) + warp_items;
  const bool is_plain = layers_.handle() == nullptr && convolution.is_matrix_product;
  kernel_ =
      Kernel(call, program_of(call, convolution, workload, tile, is_plain), "product_tma", {items});
  grid_ = {std::min<int64_t>(schedule_.turns, device_of(call).compute_units)};
}

void Launch::operator()(const Call& call, Address a, Address b) const {
  const Tensor y = call.output();
  kernel_(call, grid_, a, b, bias_of(call), y, maps_.a.of(call, a), maps_.b.of(call, b),
          maps_.y.of(call, y), layers_, partials_, counters_, geometry_, schedule_, finish_);
}

}  // namespace assay::opencl::hopper
