// Fused attention with Hopper's wgmma, for f16 and bf16. A group stays and draws task after task.
// Its first warpgroup copies tiles (pipeline.cl), and each of CONSUMERS others keeps the scores and
// sums of 64 rows in registers. While one consumer weighs a tile's scores, the tensor cores add
// its values of the tile before, and then serve the next consumer.
#include "attention/pipeline.cl"

#define ITEMS (WARPGROUP * (1 + CONSUMERS))

INLINE void await_turn(uint consumer) {
  if (CONSUMERS > 1) meet_at(FIRST_TURN_BARRIER + consumer, 2 * WARPGROUP);
}

INLINE void end_turn(uint consumer) {
  const uint next = consumer == CONSUMERS - 1 ? 0 : consumer + 1;
  if (CONSUMERS > 1) pass_by(FIRST_TURN_BARRIER + next, 2 * WARPGROUP);
}

// The values of the tile that was just weighed. The branch in this wait also keeps the assembler
// from moving the wait for the sums up before the weighing.
INLINE void await_values(Pipe* arriving) {
  await_full(arriving);
  advance(&arriving->at, arriving->stages);
}

INLINE void start_scores(uint queries, uint keys, Scores scores) {
  const ulong a = describe_tile(queries, BLOCK_ROW_BYTES, 16);
  const ulong b = describe_tile(keys, BLOCK_ROW_BYTES, 16);
  begin_wgmma();
  UNROLL for (int step = 0; step < KEY_WIDTH / 16; ++step) {
    MULTIPLY_TILES(KEYS, a + place(ROWS, 0, 2 * step) / 16, b + place(KEYS, 0, 2 * step) / 16, 0, 0,
                   step > 0, scores);
  }
  commit_wgmma();
}

INLINE void start_sums(const uint4* weights, uint values, Sums sums) {
  const ulong b = describe_tile(values, BLOCK_ROW_BYTES, KEYS * BLOCK_ROW_BYTES);
  begin_wgmma();
  UNROLL for (int step = 0; step < KEYS / 16; ++step) {
    MULTIPLY_FRAGMENT(VALUE_WIDTH, weights[step], b + place(KEYS, 16 * step, 0) / 16, 1, 1, sums);
  }
  commit_wgmma();
}

INLINE void attend(Pipes* pipes, uint consumer, Task task, Softmax* softmax, Sums sums, Shape shape,
                   Masking masking, Source mask) {
  const uint queries = tile_of(&pipes->queries) + consumer * 64 * BLOCK_ROW_BYTES;
  Scores scores;
  uint4 weights[KEYS / 16];
  Pipe arriving = pipes->values;
  await_full(&pipes->queries);
  await_full(&pipes->keys);
  fence_for_engines();
  start_scores(queries, tile_of(&pipes->keys), scores);
  fetch_runs(softmax, task.first_key, shape, masking, mask);
  AWAIT_WGMMA(0);
  pin(scores, KEYS / 8);
  release(&pipes->keys);
  weigh(scores, softmax, task.first_key, shape, masking, mask);
  round_weights(scores, weights);
  pin(sums, VALUE_WIDTH / 8);
  await_values(&arriving);

#pragma unroll 1
  for (int key = task.first_key + KEYS; key < task.end_key; key += KEYS) {
    await_full(&pipes->keys);
    if (!MAPPED) fence_for_engines();
    fetch_runs(softmax, key, shape, masking, mask);
    await_turn(consumer);
    start_scores(queries, tile_of(&pipes->keys), scores);
    start_sums(weights, tile_of(&pipes->values), sums);
    end_turn(consumer);

    AWAIT_WGMMA(1);
    pin(scores, KEYS / 8);
    release(&pipes->keys);
    weigh(scores, softmax, key, shape, masking, mask);
    pin(scores, KEYS / 8);
    await_values(&arriving);

    AWAIT_WGMMA(0);
    pin(sums, VALUE_WIDTH / 8);
    pin(scores, KEYS / 8);
    release(&pipes->values);
    round_weights(scores, weights);
    scale_sums(sums, softmax->decays);
    pin(sums, VALUE_WIDTH / 8);
  }

  if (!MAPPED) fence_for_engines();
  start_sums(weights, tile_of(&pipes->values), sums);
  AWAIT_WGMMA(0);
  pin(sums, VALUE_WIDTH / 8);
  release(&pipes->values);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_wgmma(
    ATTENTION_PARAMETERS, global uint* drawn_tasks, Map key_map, Map value_map) {
  DECLARE_SHARED(memory, SHARED_BYTES);
  specialize(&shape, &masking);
  create_pipes(memory);
  Pipes pipes = pipes_of(memory);
  const uint warp = uniform(get_local_id(0) / 32);
  if (warp < 4) {
    SHRINK_REGISTERS(PRODUCER_REGISTERS);
    const Operand keys = {DATA(k), key_map, shape.key_size, KEY_WIDTH};
    const Operand values = {DATA(v), value_map, shape.value_size, VALUE_WIDTH};
    produce(&pipes, DATA(q), keys, values, drawn_tasks, shape, schedule);
  } else {
    GROW_REGISTERS(CONSUMER_REGISTERS);
    const uint consumer = warp / 4 - 1;
    const int first_row = 16 * (warp - 4);
    if (consumer == CONSUMERS - 1) end_turn(consumer);
    const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
    int number = get_group_id(0);
#pragma unroll 1
    while (number < schedule.tasks) {
      const Task task = task_of(number, shape, schedule, ROWS, KEYS);
      Softmax softmax;
      Sums sums = {0};
      start_softmax(&softmax, task, first_row, shape, masking, DATA(sinks));
      attend(&pipes, consumer, task, &softmax, sums, shape, masking, DATA(mask));
      finish_rows(sums, &softmax, tile_of(&pipes.queries), task, first_row, shape, results);
      if (!has_later_tasks(schedule)) break;
      synchronize_warp();
      release(&pipes.queries);
      await_full(&pipes.queries);
      number = uniform(load_shared_word(number_of(&pipes)));
    }
    // Only a group's sole task joins parts. Inside the loop, this would make the assembler doubt
    // that a warp's lanes are together, and slow every wgmma.
    const Task sole = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
    join_if_last(results, counters, sole, shape, get_local_id(0) - WARPGROUP, ITEMS - WARPGROUP);
  }
}
