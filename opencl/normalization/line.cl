// A line that is read from global memory once and then kept, as far as it fits, in local memory.
// A work-item reads back only what it wrote itself, so this needs no barrier.
//
// A few long lines are cut into parts. One launch then posts two totals of each part as its note,
// and another collects the notes and writes the output.
#include "common/mailbox.cl"
#include "normalization/mask_axes.cl"
#include "normalization/totals.cl"

// What a line's values are: x, x + beside, or beta * x with the mask `beside`.
enum { PLAIN, SUMMED, MASKED };

typedef struct {
  Share share;
  Lines lines;
  Mailbox mailbox;
  Source x;
  Format format;
  local Floats* kept;
  int slots;
  local float* scratch;
  int kind;
  Source beside;
  Format beside_format;
  float beta;
  const MaskAxes* axes;
  Index mask_start;  // of a line that its vectors lie along
  bool whole;        // the vector at hand is known to be
} Line;

// Runs the statement for each of the work-item's vectors, with `position` and `slot`. A CPU gets a
// second copy of it for whole vectors, from which the tests in its loads and stores fold away.
#define ON_EACH_POSITION(line, statement)                                                    \
  do {                                                                                       \
    Index position = line.share.first, slot = get_local_id(0);                               \
    line.whole = true;                                                                       \
    for (; !GPU && line.share.along && position + LANES <= line.share.end;                   \
         position += LANES, ++slot) {                                                        \
      statement;                                                                             \
    }                                                                                        \
    line.whole = false;                                                                      \
    for (; position < line.share.end; position += line.share.step, slot += GROUP) statement; \
  } while (0)

INLINE int lanes_at(Line line, Index position) {
  return line.whole ? LANES : count_at(line.share, position);
}

INLINE Floats biases_at(Line line, Index position) {
  const int count = lanes_at(line, position);
  if (!line.share.along) {
    return load_biases(line.beside, *line.axes, index_at(line.share, position), count);
  }
  const Index stride = line.axes->strides[0];
  return load_run_of_biases(line.beside, line.axes->format, line.mask_start + position * stride,
                            stride, count);
}

INLINE Floats read_line(Line line, Index position) {
  const Index index = index_at(line.share, position);
  const int count = lanes_at(line, position);
  const Floats reals = load_reals(line.x, index, 1, count, line.format);
  if (line.kind == SUMMED)
    return reals + load_reals(line.beside, index, 1, count, line.beside_format);
  if (line.kind == PLAIN) return reals;
  const Floats biases = biases_at(line, position);
  // A logit that is not kept must be the same each time, and only a GPU's compiler fuses as it
  // likes.
  return GPU ? fma(reals, (Floats)line.beta, biases) : reals * line.beta + biases;
}

// A CPU finds plain floats in its cache as quickly as in a copy.
INLINE bool keeps_values(Line line) { return GPU || BYTES != 4 || line.kind != PLAIN; }

INLINE Floats recall(Line line, Index position, Index slot) {
  return keeps_values(line) && slot < line.slots ? line.kept[slot] : read_line(line, position);
}

INLINE void write_line(Floats reals, Line line, Index position, Target y, Format format) {
  store_reals(reals, y, index_at(line.share, position), 1, lanes_at(line, position), format);
}

// A pass over the kept line leaves a CPU's memory idle, unless it fetches what comes next.
INLINE void fetch_output_and_next_line(Line line, Index position, Target y, Format format) {
  if (GPU || !line.share.along) return;
  const long index = index_at(line.share, position);
  fetch_ahead(line.x, (index + line.lines.length) * width_of(line.format));
  fetch_ahead(y, index * width_of(format));
}

// A work-item's totals. Two take turns, so that a merge need not wait for the one before it.
typedef struct {
  Floats older, newer;
  int op;
} Tally;

INLINE float identity_of(int op) { return op == SUM ? 0.0f : -INFINITY; }

INLINE Tally start_tally(int op) {
  const Tally tally = {(Floats)identity_of(op), (Floats)identity_of(op), op};
  return tally;
}

// Merges in the lanes below `count`.
INLINE void take_lanes(Tally* tally, Floats terms, int count) {
  if (count < LANES) terms = lane_numbers() < count ? terms : (Floats)identity_of(tally->op);
  const Floats merged = MERGE(tally->older, terms, tally->op);
  tally->older = tally->newer;
  tally->newer = merged;
}

INLINE void take_in(Tally* tally, Floats terms, Line line, Index position) {
  take_lanes(tally, terms, line.share.along ? lanes_at(line, position) : LANES);
}

INLINE Floats line_total(Tally tally, Line line) {
  return merge_team(MERGE(tally.older, tally.newer, tally.op), tally.op, line.share, line.scratch);
}

// Keeps the line, and takes in its values times `factor`.
INLINE void first_pass(Tally* tally, Line line, float factor) {
  const int bytes = width_of(line.format);
  const Index end = GPU && line.kind == PLAIN ? end_of_whole_vectors(line.share, line.x, bytes) : 0;
  const Index step = line.share.step;
  for (; GPU && line.share.first + (BATCH - 1) * step < end; line.share.first += BATCH * step) {
    Packed batch[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const long index = index_at(line.share, line.share.first + i * step);
      batch[i] = load_whole(line.x + index * bytes, bytes);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const Floats reals = decode(batch[i], line.format);
      if (line.slots > 0) {
        line.kept[get_local_id(0)] = reals;
        line.kept += GROUP;
        line.slots -= GROUP;
      }
      take_lanes(tally, reals * factor, LANES);
    }
  }
  ON_EACH_POSITION(line, {
    const Floats reals = read_line(line, position);
    if (keeps_values(line) && slot < line.slots) line.kept[slot] = reals;
    take_in(tally, reals * factor, line, position);
  });
}

typedef struct {
  Floats first, second;
} Note;

#define PARTS ((int)get_num_groups(1))

INLINE long letter_of(Line line, int lane, int part) {
  return ((long)line.share.outer * line.share.pitch + line.share.column + lane) * PARTS + part;
}

INLINE void post_note(Floats first, Floats second, Line line) {
  const Lanes firsts = {AS(uint, first)}, seconds = {AS(uint, second)};
  FOR_FIRST_LANES(lane, line.share.member == 0 ? line.share.width : 0) {
    const uint2 words = (uint2)(firsts.word[lane], seconds.word[lane]);
    post(line.mailbox, letter_of(line, lane, get_group_id(1)), words);
  }
}

// The members of a team share the notes. Only the lanes below the share's width have any.
#define FOR_EACH_NOTE(line, part) \
  for (int part = line.share.member; part < PARTS; part += line.share.team)

INLINE Note note_of(Line line, int part) {
  Lanes firsts = {(Words)0}, seconds = {(Words)0};
  FOR_FIRST_LANES(lane, line.share.width) {
    const uint4 letter = peek(line.mailbox, letter_of(line, lane, part));
    firsts.word[lane] = letter.x;
    seconds.word[lane] = letter.z;
  }
  const Note note = {firsts.floats, seconds.floats};
  return note;
}

// The parameters that every kernel on lines starts with, and the Line that they describe.
#define LINES                                                                                     \
  MAILBOX, Lines lines, local Floats *kept, int slots, local float *scratch, INPUT(x), OUTPUT(y), \
      Format x_format, Format y_format
#define LINE(along)                                                                            \
  ((Line){share_of(lines, along), lines, THE_MAILBOX, DATA(x), x_format, kept, slots, scratch, \
          PLAIN})
