// How the warps of a Hopper kernel divide their registers and wait for each other.

#include "nvidia/ptx.cl"

// The same in all lanes, in a way that the assembler sees: it keeps what follows from the value in
// the registers that a warp shares.
INLINE uint uniform(uint value) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

// True in one lane, always the same. All lanes must call it.
INLINE bool is_elected() {
  uint elected;
  __asm__ volatile("{ .reg .pred one; elect.sync _|one, -1; selp.u32 %0, 1, 0, one; }"
                   : "=r"(elected));
  return elected;
}

// For whole warpgroups, in a program that sets Program::registers. Counts are multiples of 8.
#define GROW_REGISTERS(count) \
  __asm__ volatile(HOPPER_ONLY "setmaxnreg.inc.sync.aligned.u32 %0;\n" ::"n"(count))
#define SHRINK_REGISTERS(count) \
  __asm__ volatile(HOPPER_ONLY "setmaxnreg.dec.sync.aligned.u32 %0;\n" ::"n"(count))

// Barriers 1 to 15, each for `items` work-items in whole warps. Those that pass do not wait.
INLINE void meet_at(uint name, uint items) {
  __asm__ volatile("bar.sync %0, %1;" ::"r"(name), "r"(items) : "memory");
}
INLINE void pass_by(uint name, uint items) {
  __asm__ volatile("bar.arrive %0, %1;" ::"r"(name), "r"(items) : "memory");
}

// An mbarrier is 8 bytes of shared memory. A phase of it ends when all its arrivals and all the
// bytes that it expects have come.
#define MBARRIER_BYTES 8

INLINE void create_mbarrier(uint mbarrier, uint arrivals) {
  __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier), "r"(arrivals)
                   : "memory");
}

// Comes after create_mbarrier, and before the barrier that lets others use them.
INLINE void publish_mbarriers() {
  __asm__ volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

INLINE void arrive(uint mbarrier) {
  __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(mbarrier) : "memory");
}

INLINE void arrive_expecting(uint mbarrier, uint bytes) {
  __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(mbarrier),
                   "r"(bytes)
                   : "memory");
}

// Arrives once all this work-item's earlier copy_async have landed.
INLINE void arrive_after_copies(uint mbarrier) {
  __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(mbarrier)
                   : "memory");
}

// A kernel fails, and does not hang, once it has waited for this many cycles.
#define TIMEOUT_CYCLES 4000000000L

INLINE long clock_now() {
  long cycles;
  __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(cycles));
  return cycles;
}

// Waits for the end of a phase, of which the first has parity 0. On a new mbarrier, parity 1
// passes.
INLINE void await_phase(uint mbarrier, uint parity) {
  __asm__ volatile(
      "{ .reg .pred ended, late; .reg .u64 start, now;\n"
      "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
      "@ended bra DONE;\n"
      "mov.u64 start, %%clock64;\n"
      "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
      "@ended bra DONE;\n"
      "mov.u64 now, %%clock64; sub.u64 now, now, start; setp.gt.s64 late, now, %2;\n"
      "@!late bra AGAIN;\n"
      "trap;\n"
      "DONE: }" ::"r"(mbarrier),
      "r"(parity), "l"(TIMEOUT_CYCLES)
      : "memory");
}

// A place in a ring of stages, and the parity of the lap that it is in.
typedef struct {
  uint stage;
  uint parity;
} Ring;

INLINE void advance(Ring* ring, uint stages) {
  if (++ring->stage < stages) return;
  ring->stage = 0;
  ring->parity ^= 1;
}
