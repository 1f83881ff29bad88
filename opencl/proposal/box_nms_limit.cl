// Detections are keys, in slots that lie in the order of the output: by image, class, then score.
// An image of n rows has n slots for each class but the background. Unused slots hold EMPTY.
#include "common/keys.cl"
#include "proposal/boxes.cl"

#define TOTAL long
INLINE long merge(long a, long b, int op) { return a > b ? a : b; }
#include "common/team.cl"

#define EMPTY LONG_MIN

enum { HARD, LINEAR, GAUSSIAN };

typedef struct {
  int rows, classes;
  int method;
  float score_threshold, iou, sigma, least_score, one;
} Suppression;

// `index` is row * classes + class.
INLINE long detection(float score, int index) {
  const int size = as_int(score) & INT_MAX;
  return upsample(score < 0.0f ? -size : size, ~(uint)index);
}

INLINE float score_in(long key) {
  const int rank = key >> 32;
  return rank < 0 ? -as_float(-rank) : as_float(rank);
}

// What is left of a score beside a box that was kept. NaN means that its box is gone.
INLINE float weakened(float score, float iou, Suppression rule) {
  if (rule.method == GAUSSIAN) {
    score *= iou == 0.0f ? 1.0f : exp(-iou * iou / rule.sigma);
  } else if (reaches(iou, rule.iou, rule.one)) {
    score = rule.method == HARD ? NAN : score * (1.0f - iou);
  }
  return score < rule.least_score ? NAN : score;
}

// One group for each row and class, of which those at an image's first row do its work. Picks are
// serial; after each, the group weakens the other scores and finds the best of them.
KERNEL void suppress_boxes(REALS_INPUT(scores), REALS_INPUT(boxes), INPUT(batch_indices),
                           Suppression rule, global float* left, global long* slots,
                           global int2* image_rows) {
  local long scratch[GROUP];
  global const int* images = (global const int*)DATA(batch_indices);
  const int first = get_group_id(0) / (rule.classes - 1);
  const int label = get_group_id(0) % (rule.classes - 1) + 1;
  if (first > 0 && images[first - 1] == images[first]) return;
  int end = first + 1;
  while (end < rule.rows && images[end] == images[first]) ++end;
  left += (label - 1) * rule.rows;
  slots += first * (rule.classes - 1) + (label - 1) * (end - first);

  long best = EMPTY;
  for (int row = first + get_local_id(0); row < end; row += GROUP) {
    const float score = real_at(REALS(scores), row * rule.classes + label);
    left[row] = score > rule.score_threshold ? score : NAN;
    if (score > rule.score_threshold)
      best = max(best, detection(score, row * rule.classes + label));
    if (label == 1) image_rows[row] = (int2)(first, end);
    // Not after the picks: on PoCL 3.1 a loop there corrupts the heap.
    slots[row - first] = EMPTY;
  }
  const Share group = {.team = GROUP, .spacing = 1};
  for (int count = 0; (best = merge_members(best, 0, group, scratch)) != EMPTY; ++count) {
    // The work-item that emptied a slot fills it, so the two writes need no fence.
    if (get_local_id(0) == count % GROUP) slots[count] = best;
    const int picked = position_in(best);
    const float4 box = box_at(REALS(boxes), picked);
    best = EMPTY;
    for (int row = first + get_local_id(0); row < end; row += GROUP) {
      const int index = row * rule.classes + label;
      float score = index == picked ? NAN : left[row];
      if (score == score) {
        const float iou = intersection_over_union(box, box_at(REALS(boxes), index), rule.one);
        score = weakened(score, iou, rule);
      }
      left[row] = score;
      if (score == score) best = max(best, detection(score, index));
    }
  }
}

// Keeps a detection if fewer than `most` of its image beat it. Each class's slots are sorted.
KERNEL void limit_detections(global const long* slots, global long* limited,
                             global const int2* image_rows, Suppression rule, int most) {
  const int lists = rule.classes - 1;
  FOR_EACH_ITEM(slot, (long)rule.rows * lists) {
    const long key = slots[slot];
    const int2 rows = image_rows[(int)slot / lists];
    int beaten_by = 0;
    for (int list = 0; list < lists && key != EMPTY && beaten_by < most; ++list) {
      global const long* others = slots + rows.x * lists + list * (rows.y - rows.x);
      int low = 0;
      for (int high = min(rows.y - rows.x, most); low < high;) {
        const int middle = (low + high) / 2;
        if (others[middle] > key) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      beaten_by += low;
    }
    limited[slot] = beaten_by < most ? key : EMPTY;
  }
}

// One group closes the gaps between detections, and clears the rows after them.
KERNEL void write_detections(global const long* slots, REALS_INPUT(boxes), INPUT(batch_indices),
                             REALS_OUTPUT(y_scores), REALS_OUTPUT(y_boxes), OUTPUT(y_classes),
                             OUTPUT(y_images), OUTPUT(y_count), Suppression rule) {
  local int counts[GROUP];
  const int item = get_local_id(0);
  const int all = rule.rows * (rule.classes - 1);
  const int each = (all + GROUP - 1) / GROUP;
  const int end = min((item + 1) * each, all);
  int count = 0;
  for (int slot = item * each; slot < end; ++slot) count += slots[slot] != EMPTY;
  counts[item] = count;
  barrier(CLK_LOCAL_MEM_FENCE);

  int row = 0;
  int total = 0;
  for (int other = 0; other < GROUP; ++other) {
    if (other == item) row = total;
    total += counts[other];
  }
  if (item == 0) store_int(total, DATA(y_count), 0, S32, false);
  for (int slot = item * each; slot < end; ++slot) {
    if (slots[slot] == EMPTY) continue;
    const int index = position_in(slots[slot]);
    const int image = load_int(DATA(batch_indices), index / rule.classes, S32, false);
    store_real(score_in(slots[slot]), DATA(y_scores), row, y_scores_format, false);
    store_box(box_at(REALS(boxes), index), DATA(y_boxes), row, y_boxes_format);
    store_int(index % rule.classes, DATA(y_classes), row, S32, false);
    store_int(image, DATA(y_images), row++, S32, false);
  }
  for (row = total + item; row < all; row += GROUP) {
    store_real(0.0f, DATA(y_scores), row, y_scores_format, false);
    store_box(0.0f, DATA(y_boxes), row, y_boxes_format);
    store_int(0, DATA(y_classes), row, S32, false);
    store_int(0, DATA(y_images), row, S32, false);
  }
}
