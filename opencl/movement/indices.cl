#include "common/lanes.cl"

// The position that an index names, or a negative number if it is out of range.
INLINE Index position_at(Source indices, Index at, int storage, Index length) {
  if (storage == S32) {
    // No branch, as the signs of indices are hard to predict.
    const Index index = ((global const int*)indices)[at];
    return (index + (length & -(Index)(index < 0))) | -(Index)(index >= length);
  }
  const long index =
      storage == S64 ? ((global const long*)indices)[at] : ((global const uint*)indices)[at];
  const long position = index + (length & -(long)(index < 0));
  return (ulong)position < (ulong)length ? position : -1;
}
