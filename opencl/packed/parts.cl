// An f32 as three bf16, which hold its 24 bits between them and have its range.

#define F32_PARTS 3

// Cuts the leading part off a value, and returns it in the upper half of a word. An infinity leaves
// 0, and a NaN itself.
INLINE uint take_part(float* value) {
  const float part = as_float(as_uint(*value) & 0xffff0000u);
  *value = *value == part ? 0.0f : *value - part;
  return as_uint(part);
}

INLINE uint pair_of_parts(uint first, uint second) { return first >> 16 | second; }

INLINE uint take_parts(float* first, float* second) {
  return pair_of_parts(take_part(first), take_part(second));
}
