// Makes a tensor map on the device: OpenCL has no call for it, and tells the host no addresses.

#include "nvidia/ptx.cl"

typedef struct {
  long size;
  long stride_bytes;
  int box;
  int step;
} MapAxis;

typedef struct {
  MapAxis axes[5];
  int rank;
  int element_bytes;
  long swizzle_bytes;
} MapLayout;

#define REPLACE(field, bits) \
  HOPPER_ONLY "tensormap.replace.tile." field ".shared::cta.b1024." bits " [%0], "
#define SET_CHOICE(map, field, choice) \
  __asm__ volatile(REPLACE(field, "b32") #choice ";\n" ::"r"(map) : "memory")
#define SET_SIZE(map, field, axis, size) \
  __asm__ volatile(REPLACE(field, "b32") #axis ", %1;\n" ::"r"(map), "r"((uint)(size)) : "memory")
#define SET_AXIS(map, layout, axis)                          \
  SET_SIZE(map, "global_dim", axis, layout.axes[axis].size); \
  SET_SIZE(map, "box_dim", axis, layout.axes[axis].box);     \
  SET_SIZE(map, "element_stride", axis, layout.axes[axis].step)
// Strides are counted from the second axis.
#define SET_STRIDE(map, layout, place)                                          \
  __asm__ volatile(REPLACE("global_stride", "b64") #place ", %1;\n" ::"r"(map), \
                   "l"(layout.axes[place + 1].stride_bytes)                     \
                   : "memory")

INLINE void describe_tensor(uint map, Source tensor, MapLayout layout) {
  __asm__ volatile(REPLACE("global_address", "b64") "%1;\n" ::"r"(map), "l"((ulong)tensor)
                   : "memory");
  __asm__ volatile(REPLACE("rank", "b32") "%1;\n" ::"r"(map), "r"(layout.rank - 1) : "memory");
  SET_AXIS(map, layout, 0);
  SET_AXIS(map, layout, 1);
  SET_STRIDE(map, layout, 0);
  SET_AXIS(map, layout, 2);
  SET_AXIS(map, layout, 3);
  SET_STRIDE(map, layout, 1);
  SET_STRIDE(map, layout, 2);
  if (layout.rank == 5) {
    SET_AXIS(map, layout, 4);
    SET_STRIDE(map, layout, 3);
  }
  if (layout.element_bytes == 1) SET_CHOICE(map, "elemtype", 0);
  if (layout.element_bytes == 2) SET_CHOICE(map, "elemtype", 1);
  if (layout.element_bytes == 4) SET_CHOICE(map, "elemtype", 2);
  if (layout.swizzle_bytes == 0) SET_CHOICE(map, "swizzle_mode", 0);
  if (layout.swizzle_bytes == 32) SET_CHOICE(map, "swizzle_mode", 1);
  if (layout.swizzle_bytes == 64) SET_CHOICE(map, "swizzle_mode", 2);
  if (layout.swizzle_bytes == 128) SET_CHOICE(map, "swizzle_mode", 3);
  SET_CHOICE(map, "interleave_layout", 0);
  SET_CHOICE(map, "fill_mode", 0);
}

// For one warp.
kernel void make_tensor_map(INPUT(tensor), global uchar* map, MapLayout layout) {
  DECLARE_SHARED(draft, 128);
  store_shared(draft + 4 * get_local_id(0), 0);
  synchronize_warp();
  if (get_local_id(0) == 0) describe_tensor(draft, DATA(tensor), layout);
  synchronize_warp();
  __asm__ volatile(
      HOPPER_ONLY
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
      "[%0], [%1], 128;\n" ::"l"((ulong)map),
      "r"(draft)
      : "memory");
}
