// The product of f32 operands on Hopper's tensor cores, at f32's accuracy. Each value is cut into
// three bf16 as it is read, and six of their nine products are summed. docs/opencl-products.md has
// the error analysis, on which the order of the products and STAGE_DEPTH depend.

#define LANES 4
// What the tensor cores multiply.
#define A_STORAGE BF16
#define B_STORAGE BF16
#define Y_STORAGE F32
#include "product/bf16x3/delivery.cl"
#include "product/bf16x3/joining.cl"
#include "product/bf16x3/summing.cl"

INLINE long first_stage(Schedule schedule, Share share) {
  const long tile = (long)share.batch * schedule.shared_tiles + share.shared_line / WIDTH;
  return tile * schedule.tile_stages;
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product_bf16x3(
    INPUT(a), INPUT(b), INPUT(bias), OUTPUT(y), Source cut, global const Batch* batches,
    global float4* partials, global uint* counters, Problem whole, Batch first_batch,
    Schedule schedule) {
  DECLARE_SHARED(stages, STAGES * (STAGE_BYTES + MBARRIER_BYTES));
  const Share share = share_of(schedule);
  Batch batch = first_batch;
  if (share.batch > 0) batch = batches[share.batch];
  const Problem problem = problem_of(whole, batch);
  const Side a = side_of(problem.a, DATA(a), problem.rows, A_LAYOUT, A_IN_VECTORS);
  const Side b = side_of(problem.b, DATA(b), problem.columns, B_LAYOUT, B_IN_VECTORS);
  const int2 range = range_of(share, schedule, problem.depth);

  Reader reader;
  begin_reading(&problem, share, a, b, range.y, &reader);
  Totals totals;
  UNROLL for (int i = 0; i < 2 * STRIPS; ++i) totals[i / 2][i % 2] = 0.0f;
  sum_range(&problem, &reader, cut + first_stage(schedule, share) * STAGE_BYTES, range.x, stages,
            totals);

  const int splits = schedule.splits.value;
  if (share.split_tile >= 0 && !join_splits(share, splits, partials, counters, totals)) return;
  global const float* biases = (global const float*)DATA(bias) + batch.channel;
  const ulong non_finite = find_non_finite(totals);
  store_totals(&problem, share, totals, biases, stages, (global float*)DATA(y));
  redo_outputs(&problem, share, non_finite, a, b, biases, (global float*)DATA(y));
}

#if CUT_AHEAD
// Makes one stage of one tile of b, for the product to copy as it is.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void cut_stage(
    INPUT(b), global uint4* cut, global const Batch* batches, Problem whole, Batch first_batch,
    Schedule schedule) {
  DECLARE_SHARED(stage, STAGE_BYTES);
  const uint tile = (uint)get_group_id(0) / schedule.tile_stages;
  const int depth = (uint)get_group_id(0) % schedule.tile_stages * STAGE_DEPTH;
  const Share share = {tile / schedule.shared_tiles, 0, tile % schedule.shared_tiles * WIDTH, -1,
                       0};
  Batch batch = first_batch;
  if (share.batch > 0) batch = batches[share.batch];
  const Problem problem = problem_of(whole, batch);
  const Side b = side_of(problem.b, DATA(b), problem.columns, B_LAYOUT, B_IN_VECTORS);
  Reader reader;
  begin_reading(&problem, share, b, b, problem.depth, &reader);
  Fragment read[WARP_STRIPS];
  read_shared(&problem, &reader, depth, read);
  write_stage(reader.warp, read, stage);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int chunk = get_local_id(0); chunk < STAGE_BYTES / 16; chunk += ITEMS) {
    cut[get_group_id(0) * (STAGE_BYTES / 16) + chunk] = load_shared(stage + 16 * chunk);
  }
}
#endif
