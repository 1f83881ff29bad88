// Four floats of any storage type, of which only the first `left` may be there. Missing ones are 0.
INLINE bool is_aligned_quad(Source data, long index, int storage) {
  return is_aligned(data + index * bytes_of(storage), 4 * bytes_of(storage));
}

INLINE float load_one(Source from, long index, int storage) {
  if (storage == F32) return ((global const float*)from)[index];
  const ushort bits = ((global const ushort*)from)[index];
  return storage == F16 ? from_f16(bits) : from_bf16(bits);
}

INLINE float4 load_quad(Source from, long index, long left, int storage) {
  if (left >= 4) {
    const bool aligned = is_aligned_quad(from, index, storage);
    if (storage == F32) return READ(float, 4, from, index, aligned);
    const ushort4 bits = READ(ushort, 4, from, index, aligned);
    return storage == F16 ? from_f164(bits) : from_bf164(bits);
  }
  float4 quad = 0.0f;
  quad.x = load_one(from, index, storage);
  if (left > 1) quad.y = load_one(from, index + 1, storage);
  if (left > 2) quad.z = load_one(from, index + 2, storage);
  return quad;
}

INLINE void store_quad(float4 quad, Target to, long index, long left, int storage) {
  if (left >= 4) {
    store_float4(quad, to, index, storage, is_aligned_quad(to, index, storage));
    return;
  }
  store_float(quad.x, to, index, storage, true);
  if (left > 1) store_float(quad.y, to, index + 1, storage, true);
  if (left > 2) store_float(quad.z, to, index + 2, storage, true);
}

// The same, for elements that lie `stride` apart.
INLINE float4 load_spaced_quad(Source from, long index, long stride, long left, int storage) {
  float lanes[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  for (int lane = 0; lane < 4; ++lane) {
    if (lane < left) lanes[lane] = load_one(from, index + lane * stride, storage);
  }
  return (float4)(lanes[0], lanes[1], lanes[2], lanes[3]);
}

INLINE void store_spaced_quad(float4 quad, Target to, long index, long stride, long left,
                              int storage) {
  const float lanes[4] = {quad.x, quad.y, quad.z, quad.w};
  for (int lane = 0; lane < 4; ++lane) {
    if (lane < left) store_float(lanes[lane], to, index + lane * stride, storage, true);
  }
}

INLINE float sum_of_quad(float4 quad) { return (quad.x + quad.y) + (quad.z + quad.w); }

// Of S32 or S64.
INLINE long load_long(Source from, long index, int storage) {
  return storage == S64 ? ((global const long*)from)[index] : ((global const int*)from)[index];
}

// Keeps the low bits.
INLINE void store_long(ulong value, Target to, long index, int storage) {
  if (storage == S64) {
    ((global ulong*)to)[index] = value;
  } else {
    ((global uint*)to)[index] = (uint)value;
  }
}
