// The product of f16 or bf16 on Hopper. A work-group stays on its compute unit and takes tile after
// tile. CONSUMERS warpgroups multiply. One warp loads for them, running ahead across tiles, and
// each has a warp to assist it with its results.

#include "product/hopper/splits.cl"
#include "product/hopper/stages.cl"
#include "product/hopper/stores.cl"

#define LOADING_WARP (4 * CONSUMERS)
#define ITEMS (32 * (LOADING_WARP + 1 + CONSUMERS))

#define BUFFERS_OFFSET (STAGES * STAGE_BYTES)
#define BIASES_OFFSET (BUFFERS_OFFSET + CONSUMERS * BUFFER_BYTES)
#define MBARRIERS_OFFSET (BIASES_OFFSET + CONSUMERS * 4 * WIDTH)
#define SHARED_BYTES (MBARRIERS_OFFSET + 2 * STAGES * MBARRIER_BYTES)

#define FOR_EACH_TURN(turn, schedule) \
  for (int turn = get_group_id(0); turn < (schedule).turns; turn += (int)get_num_groups(0))

// a and b are read through their maps.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product_tma(
    INPUT(a), INPUT(b), INPUT(bias), OUTPUT(y), Map a_map, Map b_map, Map y_map,
    global const Layer* layers, global float4* partials, global uint* counters,
    Geometry given_geometry, Schedule given_schedule, Finish finish) {
  DECLARE_SHARED(shared, SHARED_BYTES);
  const Geometry geometry = given_geometry;
  const Schedule schedule = given_schedule;
  const Stages stages = {shared, shared + MBARRIERS_OFFSET,
                         shared + MBARRIERS_OFFSET + STAGES * MBARRIER_BYTES};
  const uint warp = uniform((uint)get_local_id(0) / 32);
  Ring ring = {0, 0};
  if (warp == LOADING_WARP) {
    if (is_elected()) {
      prefetch_map(b_map);
      prefetch_map(a_map);
      create_stages(stages);
    }
    synchronize_warp();
    pass_by(STAGES_CREATED, 128 * CONSUMERS + 32);
    if (!is_elected()) return;
    FOR_EACH_TURN(turn, schedule) {
      const Tile tile = tile_at(&geometry, &schedule, layers, turn);
      load_tile(&geometry, &schedule, &tile, a_map, b_map, stages, &ring);
    }
    return;
  }

  const bool assists = warp > LOADING_WARP;
  const uint consumer = assists ? warp - LOADING_WARP - 1 : warp / 4;
  const Output output = {DATA(y),
                         y_map,
                         shared + BUFFERS_OFFSET + consumer * BUFFER_BYTES,
                         shared + BIASES_OFFSET + consumer * 4 * WIDTH,
                         consumer,
                         pack_pair(finish.low, finish.low, A_STORAGE),
                         pack_pair(finish.high, finish.high, A_STORAGE)};
  if (assists) {
    if (STORES_BOXES && is_elected()) prefetch_map(y_map);
    FOR_EACH_TURN(turn, schedule) {
      const Tile tile = tile_at(&geometry, &schedule, layers, turn);
      if (ADDS_BIAS) share_biases(&geometry, &tile, &output, DATA(bias), finish.bias_storage);
      if (STORES_BOXES) AWAIT_STORES(0);
      pass_by(room_is_ready(&output), TEAM_ITEMS);
      if (!SPLIT) send_pieces(&geometry, &tile, &output);
    }
    if (STORES_BOXES) AWAIT_STORES(0);
    return;
  }

  meet_at(STAGES_CREATED, 128 * CONSUMERS + 32);
  FOR_EACH_TURN(turn, schedule) {
    const Tile tile = tile_at(&geometry, &schedule, layers, turn);
    Sums sums;
    const uint last_stage = start_tile(&schedule, &tile, consumer, stages, &ring, sums);
    meet_at(room_is_ready(&output), TEAM_ITEMS);
    await_tile(stages, last_stage, sums);
#if SPLIT
    join_splits(&geometry, &tile, schedule.splits, &output, partials, counters, sums[0]);
    return;  // no group has a second turn
#else
    stage_pieces(&output, sums);
    if (!STORES_BOXES) store_rows(&geometry, &tile, &output);
#endif
  }
}
