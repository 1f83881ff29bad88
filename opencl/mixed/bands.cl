// Which rows of x a work-group multiplies. See routing.h.
#include "mixed/problem.cl"

// Rows that share their weights: `count` of them, from the place `first` on. With experts, places
// count the sorted slots.
typedef struct {
  int expert, first, count;
} Band;

// Both tables are null unless the slots were sorted.
typedef struct {
  global const int* sorted;
  global const Band* bands;
} Routing;

// For a product without batches. Slots that were not sorted are a band each.
INLINE Band band_at(const Mixed* problem, Source routes, Routing routing, int number, int side) {
  if (routing.bands) return routing.bands[number];
  Band band = {0, number * side, min(problem->rows - number * side, side)};
  if (problem->experts > 0) {
    band.expert = expert_of(problem, routes, number);
    band.first = number;
    band.count = 1;
  }
  return band;
}

INLINE int y_row_at(Routing routing, int place) {
  return routing.sorted ? routing.sorted[place] : place;
}

INLINE int x_row_at(const Mixed* problem, Routing routing, int place) {
  const uint slot = y_row_at(routing, place);
  return problem->experts > 0 ? slot / problem->slots_per_row : slot;
}
