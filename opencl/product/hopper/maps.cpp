#include "opencl/product/hopper/maps.h"

namespace assay::opencl::hopper {
namespace {

MapAxis axis_of(const Extent& extent, int64_t count = 1, int64_t step = 1) {
  MapAxis axis = {.size = extent.size};
  if (extent.size > 1) axis.stride_bytes = extent.stride * element_bytes;
  if (count > 1) {
    axis.box = narrowed(count * step);
    axis.step = narrowed(step);
  }
  return axis;
}

TensorMap map_of(const Call& call, int64_t channels, int64_t box_channels,
                 std::vector<MapAxis> axes) {
  axes.insert(axes.begin(), {.size = channels, .box = narrowed(box_channels)});
  return {call, element_bytes, axes, box_channels * element_bytes};
}

TensorMap map_of_blocks(const Call& call, const View& view, int64_t block_rows, int64_t depth) {
  return map_of(
      call, view.channels, block_rows,
      {axis_of(view.x, depth), axis_of(view.y), axis_of(view.image), axis_of(view.matrix)});
}

TensorMap map_of_slabs(const Call& call, const View& view, int64_t channels,
                       const Geometry& geometry, bool strided) {
  const auto along = [&](const Extent& extent, const Walk& walk) {
    return axis_of(extent, walk.box.value, strided ? walk.stride : 1);
  };
  return map_of(call, view.channels, channels,
                {along(view.x, geometry.x), along(view.y, geometry.y),
                 along(view.image, geometry.image), axis_of(view.matrix)});
}

TensorMap map_of_filters(const Call& call, const View& view, int64_t channels, int64_t filters) {
  return map_of(
      call, view.channels, channels,
      {axis_of(view.image, filters), axis_of(view.x), axis_of(view.y), axis_of(view.matrix)});
}

}  // namespace

Maps maps_of(const Call& call, const Convolution& convolution, const Geometry& geometry,
             const Workload& workload, const Tile& tile) {
  const View& a = convolution.a.view();
  const View& b = convolution.b.view();
  Maps maps;
  int64_t lines = 0;
  if (convolution.a_along_rows) {
    maps.a = map_of_blocks(call, a, slab_rows, tile.slice);
    lines += tile.slabs * slab_rows;
  } else {
    maps.a = map_of_slabs(call, a, tile.slice, geometry, /*strided=*/true);
    lines += tile.slabs * box_pixels(geometry);
  }
  if (convolution.b_along_rows) {
    maps.b = map_of_blocks(call, b, tile.block(), tile.slice);
    lines += round_up(tile.width, tile.block());
  } else {
    const int64_t filters = std::min(tile.width, workload.columns);
    maps.b = map_of_filters(call, b, tile.slice, filters);
    lines += filters;
  }
  if (workload.stores_boxes && tile.splits == 1) {
    maps.y = map_of_slabs(call, convolution.y, tile.piece(), geometry, /*strided=*/false);
  }
  maps.stage_bytes = lines * tile.slice * element_bytes;
  return maps;
}

}  // namespace assay::opencl::hopper
