// Where a work-item stands in a group that is `down` by `across` of them, both powers of two.
// 32 neighbours cover 4 x 8 places in Z order, which makes most reads of local memory broadcasts.

INLINE int place_down(uint down, uint across) {
  const uint item = get_local_id(0);
  if (down < 4 || across < 8) return item / across;
  return (item & 1) + (item >> 3 & 2) + item / 32 / (across / 8) * 4;
}

INLINE int place_across(uint down, uint across) {
  const uint item = get_local_id(0);
  if (down < 4 || across < 8) return item % across;
  return (item >> 1 & 7) + item / 32 % (across / 8) * 8;
}
