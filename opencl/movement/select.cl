#include "common/reals.cl"
#include "common/walk.cl"

KERNEL void select_elements(WALK, INPUT(condition), INPUT(a), INPUT(b), OUTPUT(y), int requantize,
                            Format a_format, Format b_format, Format y_format) {
  FOR_EACH_PIECE(at) {
    ON_EACH_VECTOR(at, 4, {
      const Packed flags = load_packed(DATA(condition), AT(at, 1), 1);
      const Packed first = load_packed(DATA(a), AT(at, 2), BYTES);
      const Packed second = load_packed(DATA(b), AT(at, 3), BYTES);
      const Ints chosen = unpack(flags, 1) != 0;
      const Packed result =
          BYTES < 4 && requantize
              ? encode(chosen ? decode(first, a_format) : decode(second, b_format), y_format)
              : pack(chosen ? unpack(first, BYTES) : unpack(second, BYTES), BYTES);
      store_packed(result, DATA(y), AT(at, 0), BYTES);
    });
  }
}
