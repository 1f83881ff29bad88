// Copies slices of a product's operands as floats, in the order in which panels.cl reads them.
#include "common/columns.cl"
#include "product/problem.cl"

// The steps of the depth that are taken at a time. 256 products of 8-bit values sum exactly in f32.
#define SLICE 256
#define MAX_BLOCK_PANELS 16

// Without PREPACKED a work-item packs the panels of each slice as it goes.
#if PREPACKED
#define PANEL_SPACE global
#else
#define PANEL_SPACE private
#endif

// Rows have room for a last vector's overhang, which also keeps them in different cache sets.
typedef float Row[SLICE + LANES];

#define FOR_ROWS(row, rows) _Pragma("unroll") for (int row = 0; row < (rows); ++row)

// How far ahead lines that lie a stride apart are asked for.
#define STEPS_AHEAD 8

INLINE void put(Floats values, float* to) { ((UNALIGNED(Floats)*)to)->all = values; }

// Stored values less the zero point. Copies of this would take long to build.
static __attribute__((noinline)) void convert_run(const Operand* operand, Source data, long index,
                                                  int count, float* to) {
  const int storage = operand->storage;
  const float zero_point = operand->zero_point;
  for (int step = 0; step < count; step += LANES) {
    put(load_floats(data, index + step, count - step, storage, false) - zero_point, to + step);
  }
}

// May write up to 15 floats past the run's end.
INLINE void pack_run(const Operand* operand, Source data, long index, int count, float* to) {
  if (operand->storage != F32) {
    convert_run(operand, data, index, count, to);
    return;
  }
  for (int step = 0; step < count; step += LANES) {
    put(load_floats(data, index + step, count - step, F32, false), to + step);
  }
}

// Whether a whole line of the window is one run, where none of it is padding.
INLINE bool has_adjacent_taps(const Problem* problem) {
  return problem->patches.dilation_x == 1 && problem->a.x_stride == problem->patches.channels.value;
}

// REGISTER_ROWS patches together, since they have the same runs. Those past `rows` repeat the last.
static void pack_patches(const Problem* problem, Source data, long start, int first_row, int rows,
                         int depth, int count, Row* to) {
  const int channels = problem->patches.channels.value;
  const int width = problem->patches.window_width.value;
  bool has_lines = has_adjacent_taps(problem);
  Place corners[REGISTER_ROWS];
  FOR_ROWS(row, REGISTER_ROWS) {
    corners[row] = patch_corner(problem, first_row + min(row, rows - 1));
    has_lines &= (corners[row].x >= 0) & (corners[row].x + width <= problem->a.width);
  }
  const int whole = has_lines ? width * channels : channels;
  for (int done = 0, run = whole - depth % whole; done < count; done += run, run = whole) {
    run = min(run, count - done);
    const Place tap = patch_tap(problem, depth + done);
    FOR_ROWS(row, REGISTER_ROWS) {
      if (in_image(problem, corners[row], tap)) {
        const long index = start + corners[row].offset + tap.offset;
        pack_run(&problem->a, data, index, run, to[row] + done);
      } else {
#pragma unroll 1
        for (int step = 0; step < run; step += LANES) put(0.0f, to[row] + done + step);
      }
    }
  }
}

// Whether REGISTER_ROWS patches from this one on lie side by side, within the image's width.
INLINE bool are_abreast(const Problem* problem, int first_row, Place corner) {
  const int out_x = take_digit(&first_row, problem->patches.out_width);
  if (out_x + REGISTER_ROWS > problem->patches.out_width.value) return false;
  const int reach = (problem->patches.window_width.value - 1) * problem->patches.dilation_x;
  const int last_x = corner.x + (REGISTER_ROWS - 1) * problem->patches.stride_x;
  return corner.x + min(reach, 0) >= 0 && last_x + max(reach, 0) < problem->a.width;
}

INLINE void pack_vectors(Source from, long apart, int count, Row* to, int step) {
  FOR_ROWS(row, REGISTER_ROWS) {
    fetch_ahead(from, (REGISTER_ROWS + row) * apart * sizeof(float));
    put(load_floats(from, row * apart, count, F32, false), to[row] + step);
  }
}

// For f32 patches that are_abreast().
INLINE void pack_abreast(const Problem* problem, Source data, long start, Place corner, int depth,
                         int count, Row* to) {
  const long apart = problem->a.x_stride * problem->patches.stride_x;
  const int taps = has_adjacent_taps(problem) ? problem->patches.window_width.value : 1;
  const int whole = taps * problem->patches.channels.value;
  int run = depth == 0 ? whole : whole - depth % whole;
  for (int done = 0; done < count; done += run, run = whole) {
    run = min(run, count - done);
    const Place tap = patch_tap(problem, depth + done);
    int step = 0;
    if (in_image(problem, corner, tap)) {
      const Source from = data + (start + corner.offset + tap.offset) * sizeof(float);
#pragma unroll 1
      for (; step + LANES <= run; step += LANES) {
        pack_vectors(from + step * sizeof(float), apart, LANES, to, done + step);
      }
      if (step < run)
        pack_vectors(from + step * sizeof(float), apart, (run - step) % LANES, to, done + step);
    } else {
#pragma unroll 1
      for (; step < run; step += LANES)
        FOR_ROWS(row, REGISTER_ROWS) put(0.0f, to[row] + done + step);
    }
  }
}

// Up to REGISTER_ROWS rows of a first operand that does not run along its rows.
static void pack_rows(const Problem* problem, Source data, long start, int first_row, int rows,
                      int depth, int count, Row* to) {
  const Operand* a = &problem->a;
  if (count == 0) return;
  if (a->layout == PATCHES) {
    const Place corner = patch_corner(problem, first_row);
    if (a->storage == F32 && are_abreast(problem, first_row, corner)) {
      pack_abreast(problem, data, start, corner, depth, count, to);
    } else {
      pack_patches(problem, data, start, first_row, rows, depth, count, to);
    }
    return;
  }
  for (int row = 0; row < rows; ++row) {
    pack_run(a, data, start + (first_row + row) * a->image_stride + depth, count, to[row]);
  }
}

// A first operand that runs along its rows. This fills whole multiples of COLUMNS_AT_ONCE rows.
static void pack_turned_rows(const Operand* a, Source data, long start, int first_row, int rows,
                             int depth, int count, Row* to) {
  Row steps[LANES] __attribute__((aligned(LINE_BYTES)));
  for (int first = 0; first < count; first += LANES) {
    for (int step = 0; step < LANES; ++step) {
      const long index =
          start + (depth + min(first + step, count - 1)) * a->channel_stride + first_row;
      for (int row = 0; row < rows; row += LANES) {
        fetch_ahead(data, (index + LANES * a->channel_stride + row) * bytes_of(a->storage));
      }
      pack_run(a, data, index, rows, steps[step]);
    }
    for (int row = 0; row < rows; row += COLUMNS_AT_ONCE) {
      Floats turned[COLUMNS_AT_ONCE];
      load_columns(steps[0] + row, SLICE + LANES, turned);
      FOR_ROWS(i, COLUMNS_AT_ONCE) put(turned[i], to[row + i] + first);
    }
  }
}

// One panel of a second operand that runs along the depth, from element `start` on.
static void pack_turned_panel(const Operand* b, Source data, long start, int columns, int count,
                              PANEL_SPACE Floats* to) {
  Row runs[LANES] __attribute__((aligned(LINE_BYTES)));
  for (int column = 0; column < LANES; ++column) {
    const long index = start + min(column, columns - 1) * b->image_stride;
    for (int step = 0; step < count; step += LANES) {
      fetch_ahead(data, (index + STEPS_AHEAD * b->image_stride + step) * bytes_of(b->storage));
    }
    pack_run(b, data, index, count, runs[column]);
  }
  for (int step = 0; step < count; step += COLUMNS_AT_ONCE) {
    Floats turned[COLUMNS_AT_ONCE];
    load_columns(runs[0] + step, SLICE + LANES, turned);
    FOR_ROWS(i, COLUMNS_AT_ONCE) {
      if (step + i < count) to[step + i] = turned[i];
    }
  }
}

// Packs `count` steps of some panels, which come to lie `apart`. The matrix begins at `start`.
static void pack_slice(const Operand* b, Source data, long start, int first_panel, int panels,
                       int depth, int count, PANEL_SPACE Floats* to, int apart) {
  const int columns = b->images - LANES * first_panel;
  start += LANES * first_panel * b->image_stride + depth * b->channel_stride;
  if (b->layout != ALONG_ROWS) {
    for (int panel = 0; panel < panels; ++panel) {
      pack_turned_panel(b, data, start + LANES * panel * b->image_stride, columns - LANES * panel,
                        count, to + panel * apart);
    }
    return;
  }
  const bool singles = b->storage == F32;
  const long stride = b->channel_stride;
  const int bytes = bytes_of(b->storage);
  Floats converted[MAX_BLOCK_PANELS];
  for (int step = 0; step < count; ++step) {
    const long line = start + step * stride;
    if (!singles) convert_run(b, data, line, min(columns, LANES * panels), (float*)converted);
    for (int panel = 0; panel < panels; ++panel) {
      const long index = line + LANES * panel;
      fetch_ahead(data, (index + STEPS_AHEAD * stride) * bytes);
      to[panel * apart + step] = singles
                                     ? load_floats(data, index, columns - LANES * panel, F32, false)
                                     : converted[panel];
    }
  }
}

#if PREPACKED
// A work-item packs one slice of a block of panels. They lie as [matrix, slice, panel, step].
kernel void pack_panels(INPUT(from), global Floats* to, long start, Operand b, int depth) {
  const int panels = (b.images + LANES - 1) / LANES;
  const int blocks = (panels + MAX_BLOCK_PANELS - 1) / MAX_BLOCK_PANELS;
  const int slices = (depth + SLICE - 1) / SLICE;
  const int panel = get_global_id(0) % blocks * MAX_BLOCK_PANELS;
  const int first = get_global_id(0) / blocks % slices * SLICE;
  const long matrix = get_global_id(0) / blocks / slices;
  const int count = min(depth - first, SLICE);
  const int own_panels = min(panels - panel, MAX_BLOCK_PANELS);
  to += start + (matrix * depth + first) * panels + (long)panel * count;
  pack_slice(&b, DATA(from), b.start + matrix * b.matrix_stride, panel, own_panels, first, count,
             to, count);
}
#endif
