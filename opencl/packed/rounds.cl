// A warp multiplies a unit by a slab, both in shared memory. In each round it decodes ROUND_STEPS
// steps to registers, and starts wgmma on them. The steps that share a scale are summed apart, and
// then scaled and added in f32. Meanwhile the next round runs, on a second set of partial sums.
#include "packed/slabs.cl"
// After common/lanes.cl, whose vectors it then uses.
#include "nvidia/wgmma.cl"

#define PARTIALS 2
#define TILES (ROWS / 8)
#define ROUNDS (CHUNK_STEPS / ROUND_STEPS)
// Tensor cores truncate as they accumulate, so the parts of an f32 are summed for one round only.
#define SUM_ROUNDS (PARTS == 1 ? SUM_STEPS / ROUND_STEPS : 1)
#define CHUNK_SUMS (ROUNDS / SUM_ROUNDS)

// The bits of floats, as multiply_fragments lays them out.
typedef uint Sums[TILES][4];

// As pin(), but one statement builds much sooner than many.
INLINE void pin_sums(Sums sums) { __asm__ volatile("" : JOIN(SUMS_, ROWS)(sums)::"memory"); }

// Planes are not swizzled: eight rows of one are 128 consecutive bytes.
INLINE ulong describe_step(uint slab, int step) {
  const uint place = (PLANE_BYTES / 16 << 16 | slab / 16) + step * STEP_BYTES / 16;
  return as_ulong((uint2)(place, 128 / 16));
}

INLINE uint4 pinned(uint4 words) {
  uint x = words.x, y = words.y, z = words.z, w = words.w;
  __asm__ volatile("" : "+r"(x), "+r"(y), "+r"(z), "+r"(w));
  return (uint4)(x, y, z, w);
}

INLINE void decode_round(Unit* unit, uint address, int lane, int round, uint4* weights) {
  UNROLL for (int i = 0; i < ROUND_STEPS; ++i) {
    read_unit(unit, address, lane, round * ROUND_STEPS + i);
    weights[i] = pinned(decoded_step(unit, round * ROUND_STEPS + i));
  }
}

INLINE void start_round(const uint4* weights, uint slab, int round, bool adds, Sums sums) {
  const int first = round * ROUND_STEPS;
  begin_wgmma();
  // The least parts come first, so that the sum is small for as long as can be.
  UNROLL for (int part = PARTS - 1; part >= 0; --part) {
    UNROLL for (int i = 0; i < ROUND_STEPS; ++i) {
      const ulong x = describe_step(slab, part * CHUNK_STEPS + first + i);
      MULTIPLY_FRAGMENT(ROWS, weights[i], x, 0, adds || part < PARTS - 1 || i > 0, sums);
    }
  }
  commit_wgmma();
}

// The parts of offsets and of sums are bf16, whatever the other operands are.
#undef MMA_TYPES
#define MMA_TYPES ".f32.bf16.bf16"

INLINE void start_offsets(const Unit* unit, uint slab, int lane, Sums sums) {
  uint4 offsets[OFFSET_STEPS + 1];
  UNROLL for (int step = 0; step < OFFSET_STEPS; step += 2) {
    const uint group = (2 * step + lane % 4u) * STRETCH_STEPS / GROUP_STEPS;
    const uint4 upper = planes_of_offset(group_offset(unit, 0, group));
    const uint4 lower = planes_of_offset(group_offset(unit, 1, group));
    offsets[step] = pinned((uint4)(upper.x, lower.x, upper.y, lower.y));
    offsets[step + 1] = pinned((uint4)(upper.z, lower.z, upper.w, lower.w));
  }
  begin_wgmma();
  UNROLL for (int step = 0; step < OFFSET_STEPS; ++step) {
    const ulong x = describe_step(slab, FIRST_OFFSET_STEP + step);
    MULTIPLY_FRAGMENT(ROWS, offsets[step], x, 0, step > 0, sums);
  }
  commit_wgmma();
}

// Adds the chunk's sum of that number. The one after those of the codes is that of the offsets.
INLINE void add_scaled(const Unit* unit, int number, Sums partial, Sums sums) {
  float2 scales = 1.0f;
  if (number < CHUNK_SUMS) scales = scales_of_sum(unit, number * SUM_ROUNDS * ROUND_STEPS);
  pin_sums(partial);
  UNROLL for (int i = 0; i < 4 * TILES; ++i) {
    const float scale = i % 4 < 2 ? scales.x : scales.y;
    uint* sum = &sums[i / 4][i % 4];
    *sum = as_uint(fma(as_float(partial[i / 4][i % 4]), scale, as_float(*sum)));
  }
  pin_sums(sums);
}

INLINE void multiply_unit(uint address, uint slab, int lane, Sums partials[PARTIALS], Sums sums) {
  Unit unit;
  uint4 weights[ROUND_STEPS];
#if SUMS_DIRECTLY
  UNROLL for (int round = 0; round < ROUNDS; ++round) {
    decode_round(&unit, address, lane, round, weights);
    start_round(weights, slab, round, true, sums);
    AWAIT_WGMMA(1);
  }
  AWAIT_WGMMA(0);
#else
  const int rounds = ROUNDS + (OFFSET_STEPS > 0);
  UNROLL for (int round = 0; round < rounds; ++round) {
    const int number = round / SUM_ROUNDS;
    const bool starts_sum = round % SUM_ROUNDS == 0;
    if (round < ROUNDS) {
      decode_round(&unit, address, lane, round, weights);
      start_round(weights, slab, round, !starts_sum, partials[number % PARTIALS]);
    } else {
      start_offsets(&unit, slab, lane, partials[number % PARTIALS]);
    }
    AWAIT_WGMMA(1);
    if (starts_sum && number > 0)
      add_scaled(&unit, number - 1, partials[(number - 1) % PARTIALS], sums);
  }
  const int last = (rounds - 1) / SUM_ROUNDS;
  AWAIT_WGMMA(0);
  add_scaled(&unit, last, partials[last % PARTIALS], sums);
#endif
}
