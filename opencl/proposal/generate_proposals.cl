#include "common/keys.cl"
#include "proposal/boxes.cl"

typedef struct {
  AnchorGrid grid;
  long anchors;     // in an image
  long candidates;  // the best of them
  long most;        // that an image keeps
  float iou, min_size, one;
} Proposals;

// A group takes an image's sorted candidates a round at a time, one for each work-item. All test
// theirs against the boxes kept so far; only the choice among the round's survivors is serial.
KERNEL void keep_proposals(global const long* keys, long first_image, REALS_INPUT(deltas),
                           REALS_INPUT(anchors), REALS_INPUT(image_sizes), Proposals plan,
                           global float4* kept_boxes, global int* kept_anchors,
                           global int* counts) {
  local float4 boxes[GROUP];
  local int survives[GROUP];
  const long image = first_image + get_group_id(0);
  const int item = get_local_id(0);
  keys += (long)get_group_id(0) * plan.candidates;
  kept_boxes += image * plan.most;
  int count = 0;
  for (long first = 0; first < plan.candidates && count < plan.most; first += GROUP) {
    const int round = min(plan.candidates - first, (long)GROUP);
    bool alive = item < round;
    float4 box = 0.0f;
    int anchor = 0;
    if (alive) {
      anchor = position_in(keys[first + item]);
      box = transformed(anchor_at(REALS(anchors), plan.grid, anchor),
                        box_at(REALS(deltas), image * plan.anchors + anchor), REALS(image_sizes),
                        image, plan.one);
      const float2 sides = sides_of(box, plan.one);
      alive = sides.x > plan.min_size && sides.y > plan.min_size;
    }
    for (int i = 0; i < count && alive; ++i) {
      alive = !reaches(intersection_over_union(kept_boxes[i], box, plan.one), plan.iou, plan.one);
    }
    boxes[item] = box;
    survives[item] = alive;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int next = 0; count < plan.most; ++next, ++count) {
      while (next < round && !survives[next]) ++next;
      if (next == round) break;
      if (item == next) {
        kept_boxes[count] = box;
        kept_anchors[image * plan.most + count] = anchor;
      } else if (item > next && alive) {
        alive = !reaches(intersection_over_union(boxes[next], box, plan.one), plan.iou, plan.one);
        survives[item] = alive;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
  if (item == 0) counts[image] = count;
}

// Packs the images' proposals one after the other, and clears the rows after them.
KERNEL void write_proposals(global const float4* kept_boxes, global const int* kept_anchors,
                            global const int* counts, REALS_INPUT(scores), REALS_OUTPUT(y_scores),
                            REALS_OUTPUT(y_boxes), OUTPUT(y_images), OUTPUT(y_count),
                            Proposals plan, long images, long rows) {
  // One item more than there are rows, which passes every image and so finds the count.
  FOR_EACH_ITEM(row, rows + 1) {
    long image = 0;
    long place = row;
    while (image < images && place >= counts[image]) place -= counts[image++];
    if (row == rows) {
      store_int(row - place, DATA(y_count), 0, S32, false);
      continue;
    }
    const bool valid = image < images;
    const long slot = image * plan.most + place;
    const float score =
        valid ? real_at(REALS(scores), image * plan.anchors + kept_anchors[slot]) : 0;
    store_real(score, DATA(y_scores), row, y_scores_format, false);
    store_box(valid ? kept_boxes[slot] : (float4)0.0f, DATA(y_boxes), row, y_boxes_format);
    store_int(valid ? image : 0, DATA(y_images), row, S32, false);
  }
}
