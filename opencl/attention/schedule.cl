// How an attention is cut into tasks. The rows of a head of k are all the queries that share it,
// token by token, so neighbouring rows see nearly the same keys. A task is a block of those rows,
// a split of the keys that they see, and a layer of the values' columns.
#include "attention/problem.cl"

#define KEY_ALIGNMENT 8  // of a task's first key, for the sake of a mask's vectors

typedef struct {
  int key_head;
  int first_row;
  int rows;
  int first_key;
  int end_key;
  int split;
  int layer;
  int block;  // counted over all heads
} Task;

typedef struct {
  long row;  // of q and y
  int head;  // over the whole batch
  int token;
} Query;

INLINE int first_key_of(int token, Shape shape) {
  return shape.window == 0 ? 0 : clamp(shape.offset + token + 1 - shape.window, 0, shape.keys);
}

INLINE int end_key_of(int token, Shape shape) {
  return shape.causal ? clamp(shape.offset + token + 1, 0, shape.keys) : shape.keys;
}

// Splits are whole tiles, so only the last tile of all is short. A split may have no keys.
INLINE void find_keys(Task* task, Shape shape, Schedule schedule, uint tile_keys) {
  const int first_token = quotient(task->first_row, shape.sharing);
  const int last_token = quotient(task->first_row + task->rows - 1, shape.sharing);
  const int first = first_key_of(first_token, shape) & -KEY_ALIGNMENT;
  const int end = max(end_key_of(last_token, shape), first);
  const int tiles = (end - first + tile_keys - 1) / tile_keys;
  const int split_tiles = quotient(tiles + (int)schedule.splits.value - 1, schedule.splits);
  task->first_key = first + min(task->split * split_tiles, tiles) * tile_keys;
  task->end_key = min(first + min((task->split + 1) * split_tiles, tiles) * (int)tile_keys, end);
}

// Heads go in bands whose keys fit the cache. In a band the last blocks come first: under a causal
// mask they take longest.
INLINE Task task_of(int number, Shape shape, Schedule schedule, int block_rows, int tile_keys) {
  Task task;
  task.split = take_digit(&number, schedule.splits);
  task.layer = take_digit(&number, schedule.layers);
  task.block = number;
  int in_band = take_digit(&number, schedule.band_blocks);
  Divisor heads = schedule.band_heads;
  if (number == schedule.last_band) heads = schedule.last_band_heads;
  task.key_head = number * (int)schedule.band_heads.value + take_digit(&in_band, heads);
  task.first_row = (schedule.blocks - 1 - in_band) * block_rows;
  task.rows = min((int)shape.sharing.value * shape.tokens - task.first_row, block_rows);
  find_keys(&task, shape, schedule, tile_keys);
  return task;
}

// Rows past the task's last repeat it.
INLINE Query query_of(Task task, int row, Shape shape) {
  Query query;
  query.token = task.first_row + min(row, task.rows - 1);
  query.head = task.key_head * (int)shape.sharing.value + take_digit(&query.token, shape.sharing);
  query.row = (long)query.head * shape.tokens + query.token;
  return query;
}

// Counted over all heads.
INLINE long key_row_of(Task task, int key, Shape shape) {
  return (long)task.key_head * shape.keys + key;
}
