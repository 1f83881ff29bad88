// The shared memory of wgmma.cl, and the warpgroup that fills it. Queries, keys and values each
// have a ring of stages, and each stage an mbarrier that says it is full and one that it is empty.

#define ROWS (64 * CONSUMERS)
#include "attention/staging.cl"
#include "nvidia/bulk.cl"
#include "nvidia/wgmma.cl"

#define KEYS_START (QUERY_STAGES * QUERY_BYTES)
#define VALUES_START (KEYS_START + STAGES * KEY_BYTES)
#define MBARRIERS_START (VALUES_START + STAGES * VALUE_BYTES)
#define ALL_STAGES (QUERY_STAGES + 2 * STAGES)
// The number of the task in each stage of queries, and then that which the producer has drawn.
#define NUMBERS_START (MBARRIERS_START + 2 * ALL_STAGES * MBARRIER_BYTES)
#define SHARED_BYTES (NUMBERS_START + 4 * (QUERY_STAGES + 1))

// Named barriers.
#define PRODUCER_BARRIER 1
#define FIRST_TURN_BARRIER 2

typedef struct {
  uint tiles;
  uint tile_bytes;
  uint stages;
  uint mbarriers;
  Ring at;
} Pipe;

typedef struct {
  Pipe queries;
  Pipe keys;
  Pipe values;
  uint numbers;
} Pipes;

INLINE Pipe pipe_of(uint memory, uint start, uint tile_bytes, uint first_stage, uint stages) {
  const uint mbarriers = memory + MBARRIERS_START + 2 * first_stage * MBARRIER_BYTES;
  const Pipe made = {memory + start, tile_bytes, stages, mbarriers, {0, 0}};
  return made;
}

INLINE Pipes pipes_of(uint memory) {
  const Pipes pipes = {pipe_of(memory, 0, QUERY_BYTES, 0, QUERY_STAGES),
                       pipe_of(memory, KEYS_START, KEY_BYTES, QUERY_STAGES, STAGES),
                       pipe_of(memory, VALUES_START, VALUE_BYTES, QUERY_STAGES + STAGES, STAGES),
                       memory + NUMBERS_START};
  return pipes;
}

INLINE uint tile_of(const Pipe* p) { return p->tiles + p->at.stage * p->tile_bytes; }
INLINE uint full_of(const Pipe* p) { return p->mbarriers + 2 * p->at.stage * MBARRIER_BYTES; }
INLINE uint empty_of(const Pipe* p) { return full_of(p) + MBARRIER_BYTES; }
INLINE uint number_of(const Pipes* pipes) { return pipes->numbers + 4 * pipes->queries.at.stage; }

INLINE void create_pipes(uint memory) {
  const uint stage = get_local_id(0);
  if (stage < ALL_STAGES) {
    const uint full = memory + MBARRIERS_START + 2 * stage * MBARRIER_BYTES;
    const uint of_tile = MAPPED ? 1 : WARPGROUP;
    create_mbarrier(full, stage < QUERY_STAGES ? WARPGROUP + 1 : of_tile);
    create_mbarrier(full + MBARRIER_BYTES, 4 * CONSUMERS);
    publish_mbarriers();
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void await_full(const Pipe* p) { await_phase(full_of(p), p->at.parity); }
INLINE void await_empty(const Pipe* p) { await_phase(empty_of(p), p->at.parity ^ 1); }

// For each warp that has read the stage.
INLINE void release(Pipe* p) {
  if (lane_number() == 0) arrive(empty_of(p));
  advance(&p->at, p->stages);
}

INLINE void publish(Pipe* p, int size) {
  // Rows of odd sizes come by plain stores, for which the arrival does not wait.
  if (size % 2 != 0) __asm__ volatile("fence.acq_rel.cta;" ::: "memory");
  arrive_after_copies(full_of(p));
  advance(&p->at, p->stages);
}

INLINE void publish_number(const Pipes* pipes, int number) {
  await_empty(&pipes->queries);
  if (get_local_id(0) != 0) return;
  store_shared(number_of(pipes), number);
  arrive(full_of(&pipes->queries));
}

// Of k or v.
typedef struct {
  Source data;
  Map map;
  int size;
  int width;
} Operand;

INLINE void produce_tile(Pipe* p, Operand operand, int first_column, Task task, int key,
                         Shape shape) {
#if MAPPED
  if (get_local_id(0) == 0) {
    await_empty(p);
    arrive_expecting(full_of(p), p->tile_bytes);
    UNROLL for (int block = 0; block < BLOCKS_OF(operand.width); ++block) {
      const int4 corner = (int4)(first_column + 64 * block, key, task.key_head, 0);
      load_box(tile_of(p) + block * KEYS * BLOCK_ROW_BYTES, operand.map, corner, full_of(p));
    }
  }
  advance(&p->at, p->stages);
#else
  await_empty(p);
  copy_tile(tile_of(p), operand.width, operand.data, operand.size, first_column, task, key, shape);
  publish(p, operand.size);
#endif
}

// In the order in which the consumers want them. A task without keys gets one tile too.
INLINE void produce_task(Pipes* pipes, int number, Source q, Operand k, Operand v, Shape shape,
                         Schedule schedule) {
  const Task task = task_of(number, shape, schedule, ROWS, KEYS);
  produce_tile(&pipes->keys, k, 0, task, task.first_key, shape);
  publish_number(pipes, number);
  copy_queries(tile_of(&pipes->queries), q, task, shape);
  publish(&pipes->queries, shape.key_size);
  int key = task.first_key;
#pragma unroll 1
  do {
    if (key + KEYS < task.end_key) produce_tile(&pipes->keys, k, 0, task, key + KEYS, shape);
    produce_tile(&pipes->values, v, first_column_of(task, shape), task, key, shape);
    key += KEYS;
  } while (key < task.end_key);
}

INLINE bool has_later_tasks(Schedule schedule) { return schedule.tasks > (int)get_num_groups(0); }

// Each task is followed by one draw, so the last draw of a run turns the counter back to 0. Who
// draws which task has no effect on any result.
INLINE int draw_task(const Pipes* pipes, global uint* counter, Schedule schedule) {
  const uint drawn = pipes->numbers + 4 * QUERY_STAGES;
  if (get_local_id(0) == 0) {
    uint count;
    __asm__ volatile("atom.global.inc.u32 %0, [%1], %2;"
                     : "=r"(count)
                     : "l"((ulong)counter), "r"(schedule.tasks - 1)
                     : "memory");
    store_shared(drawn, count + (uint)get_num_groups(0));
  }
  synchronize_warp();
  meet_at(PRODUCER_BARRIER, WARPGROUP);
  const int number = load_shared_word(drawn);
  meet_at(PRODUCER_BARRIER, WARPGROUP);
  return number;
}

INLINE void produce(Pipes* pipes, Source q, Operand k, Operand v, global uint* counter, Shape shape,
                    Schedule schedule) {
  if (MAPPED && get_local_id(0) == 0) {
    prefetch_map(k.map);
    prefetch_map(v.map);
  }
  int number = get_group_id(0);
#pragma unroll 1
  while (number < schedule.tasks) {
    produce_task(pipes, number, q, k, v, shape, schedule);
    if (!has_later_tasks(schedule)) break;
    // Tasks of one length need no counter.
    number = counter == 0 ? number + (int)get_num_groups(0) : draw_task(pipes, counter, schedule);
  }
  if (has_later_tasks(schedule)) {
    publish_number(pipes, schedule.tasks);
    publish(&pipes->queries, 0);
  }
  commit_copies();
  AWAIT_COPIES(0);
}
