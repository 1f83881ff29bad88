// Hopper's copy engine. One work-item starts a copy of a run of bytes, or of a box of a tensor that
// a TensorMap (tensor_map.h) describes. A load counts its bytes on an mbarrier.

#include "nvidia/barriers.cl"

typedef global const uchar* Map;

// Hides the wait for a map's first use. A map needs no fence, since an earlier launch wrote it.
INLINE void prefetch_map(Map map) {
  __asm__ volatile("prefetch.tensormap [%0];" ::"l"((ulong)map) : "memory");
}

#define LOAD_BYTES "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"

// Both addresses and `bytes` are multiples of 16.
INLINE void load_bytes(uint to, Source from, uint bytes, uint mbarrier) {
  __asm__ volatile(LOAD_BYTES " [%0], [%1], %2, [%3];" ::"r"(to), "l"((ulong)from), "r"(bytes),
                   "r"(mbarrier)
                   : "memory");
}

// The same under a policy of streaming.cl.
INLINE void stream_bytes(uint to, Source from, uint bytes, uint mbarrier, ulong policy) {
  __asm__ volatile(LOAD_BYTES ".L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(to),
                   "l"((ulong)from), "r"(bytes), "r"(mbarrier), "l"(policy)
                   : "memory");
}

// A box is named by its first element, innermost axis first. What lies outside the tensor loads as
// zeros and counts as bytes, and is not stored. Shared addresses are multiples of 128.
#define LOAD_BOX(rank)                      \
  "cp.async.bulk.tensor." rank              \
  ".shared::cluster.global.tile.mbarrier::" \
  "complete_tx::bytes"
#define STORE_BOX(rank) "cp.async.bulk.tensor." rank ".global.shared::cta.tile.bulk_group"

// For up to four axes: a TensorMap of fewer gets more, of size 1.
INLINE void load_box(uint to, Map map, int4 at, uint mbarrier) {
  __asm__ volatile(LOAD_BOX("4d") " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(to), "l"((ulong)map),
                   "r"(mbarrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
                   : "memory");
}

INLINE void load_box_5d(uint to, Map map, int4 at, int outermost, uint mbarrier) {
  __asm__ volatile(LOAD_BOX("5d") " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(to),
                   "l"((ulong)map), "r"(mbarrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w),
                   "r"(outermost)
                   : "memory");
}

// The writers of `from` need fence_for_engines() and a barrier first.
INLINE void store_box(Map map, int4 at, uint from) {
  __asm__ volatile(STORE_BOX("4d") " [%1, {%2, %3, %4, %5}], [%0];" ::"r"(from), "l"((ulong)map),
                   "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
                   : "memory");
}

INLINE void store_box_5d(Map map, int4 at, int outermost, uint from) {
  __asm__ volatile(STORE_BOX("5d") " [%1, {%2, %3, %4, %5, %6}], [%0];" ::"r"(from),
                   "l"((ulong)map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(outermost)
                   : "memory");
}

INLINE void commit_stores() { __asm__ volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until stores have read their shared memory, as a group must before it ends.
#define AWAIT_STORES(groups_left) \
  __asm__ volatile("cp.async.bulk.wait_group.read %0;" ::"n"(groups_left) : "memory")
