// Visits the elements of up to four strided tensors together. See walk.h.
#include "common/divisor.cl"
#include "common/lanes.cl"

#define OPERANDS 4
#define FOR_OPERANDS(operand) UNROLL for (int operand = 0; operand < OPERANDS; ++operand)

INLINE Index divide(Index number, Divisor divisor) {
#if WIDE
  if (number > INT_MAX || divisor.value > INT_MAX) return number / divisor.value;
#endif
  return quotient(number, divisor);
}

// Takes the last digit off a mixed-radix number.
INLINE Index take_index(Index* number, Divisor radix) {
  const Index whole = *number;
  *number = divide(whole, radix);
  return whole - *number * (Index)radix.value;
}

typedef struct {
  Divisor size;
  long stride[OPERANDS];
} Axis;

#define NEAR_AXES 2

typedef struct {
  long origin[OPERANDS];
  long stride[OPERANDS];  // along a row
  Divisor pieces_per_row;
  long row_length;
  long pieces;
  int rank;  // of the axes outside a row
  int piece_length;
  int steps;
  int shift_mask;
  Axis near[NEAR_AXES];  // copies of the first axes, for which a GPU then waits on no load
} Walk;

// The part of a row that is still to do.
typedef struct {
  Index index[OPERANDS];
  Index stride[OPERANDS];
  int left;
} Piece;

#define WALK Walk walk, global const Axis *restrict axes

INLINE Piece move_along(Piece at, Index* number, Axis axis) {
  const Index position = take_index(number, axis.size);
  FOR_OPERANDS(operand) at.index[operand] += position * (Index)axis.stride[operand];
  return at;
}

// Moves to the cell with this number, in a grid whose axes run innermost first.
INLINE Piece move_to_cell(Piece at, Index number, global const Axis* axes, int rank) {
  for (int axis = 0; axis < rank; ++axis) at = move_along(at, &number, axes[axis]);
  return at;
}

INLINE Piece advance(Piece at, Index elements) {
  FOR_OPERANDS(operand) at.index[operand] += elements * at.stride[operand];
  at.left -= elements;
  return at;
}

INLINE Piece locate(Index number, WALK) {
  Piece at;
  FOR_OPERANDS(operand) {
    at.index[operand] = walk.origin[operand];
    at.stride[operand] = walk.stride[operand];
  }
  if (walk.rank > 0) {
    Index row = divide(number, walk.pieces_per_row);
    number -= row * (Index)walk.pieces_per_row.value;
    const int near = GPU ? NEAR_AXES : 0;
    UNROLL for (int axis = 0; axis < near; ++axis) {
      if (axis < walk.rank) at = move_along(at, &row, walk.near[axis]);
    }
    at = move_to_cell(at, row, axes + near, walk.rank - near);
  }
  const Index start = number * walk.piece_length - (at.index[0] & walk.shift_mask);
  const Index first = max(start, (Index)0);
  at.left = 0;
  at = advance(at, first);
  at.left = min(start + walk.piece_length, (Index)walk.row_length) - first;
  return at;
}

// Runs the statement after it for each of this work-item's pieces.
#if GPU
#define FOR_EACH_PIECE(at)                                                           \
  for (Index number = (Index)get_group_id(0) * walk.steps * GROUP + get_local_id(0), \
             end = min(number + walk.steps * GROUP, (Index)walk.pieces);             \
       number < end; number += GROUP)                                                \
    for (Piece at = locate(number, walk, axes); at.left > 0; at.left = 0)
#else
#define FOR_EACH_PIECE(at) FOR_EACH_STACK(stack) FOR_EACH_IN_STACK(at, stack)

// Pieces that are whole rows, and neighbours along the innermost of the axes. A step from one to
// the next needs no division, which would take longer than a short row.
typedef struct {
  Index next;  // the number of the piece after them
  Piece first;
  Index apart[OPERANDS];
  int count;
} Stack;

#define FOR_EACH_STACK(stack) \
  for (Stack stack = {get_group_id(0) * walk.steps}; move_to_next_stack(&stack, walk, axes);)
#define FOR_EACH_IN_STACK(at, stack)                \
  for (int layer = 0; layer < stack.count; ++layer) \
    for (Piece at = piece_in(stack, layer); at.left > 0; at.left = 0)

INLINE bool move_to_next_stack(Stack* stack, WALK) {
  const Index end = min((Index)(get_group_id(0) + 1) * walk.steps, (Index)walk.pieces);
  Index number = stack->next;
  if (number >= end) {
    if (STREAMS) end_streaming();
    return false;
  }
  stack->first = locate(number, walk, axes);
  stack->count = 1;
  if (walk.rank > 0 && walk.pieces_per_row.value == 1) {
    FOR_OPERANDS(operand) stack->apart[operand] = axes[0].stride[operand];
    const Index position = take_index(&number, axes[0].size);
    stack->count = min(axes[0].size.value - position, end - stack->next);
  }
  stack->next += stack->count;
  return true;
}

INLINE Piece piece_in(Stack stack, int layer) {
  FOR_OPERANDS(operand) stack.first.index[operand] += layer * stack.apart[operand];
  return stack.first;
}
#endif

// Runs the statement after it for each vector of a piece. On a GPU a piece is one vector.
#if GPU
#define FOR_EACH_VECTOR(at)
#else
#define FOR_EACH_VECTOR(at) for (; at.left > 0; at = advance(at, LANES))
#endif

INLINE bool is_dense(Piece at, int operands) {
  bool dense = true;
  FOR_OPERANDS(operand) dense &= operand >= operands || at.stride[operand] == 1;
  return dense;
}

// For a piece that is_dense(). The tests in the statement's loads and stores fold away.
#define FOR_EACH_WHOLE_VECTOR(at)               \
  FOR_OPERANDS(operand) at.stride[operand] = 1; \
  for (; at.left >= LANES; at = advance(at, LANES))

// FOR_EACH_VECTOR for a statement on the first `operands`. A CPU gets a second copy of it for whole
// vectors at stride 1.
#define ON_EACH_VECTOR(at, operands, statement) \
  if (!GPU && is_dense(at, operands)) {         \
    FOR_EACH_WHOLE_VECTOR(at) statement;        \
  }                                             \
  FOR_EACH_VECTOR(at) statement

// The same for a statement that switches on `op`. Beyond 8 bits a CPU gets a loop for each op,
// as a jump through a table takes longer than most of them.
#define ON_EACH_VECTOR_BY_OP(at, operands, op, first_op, last_op, statement) \
  UNROLL for (int known = (first_op); known <= (last_op); ++known) {         \
    if (!GPU && BYTES > 1 && known == (op) && is_dense(at, operands)) {      \
      FOR_EACH_WHOLE_VECTOR(at) statement;                                   \
    }                                                                        \
  }                                                                          \
  if (!GPU && BYTES <= 1 && is_dense(at, operands)) {                        \
    FOR_EACH_WHOLE_VECTOR(at) statement;                                     \
  }                                                                          \
  FOR_EACH_VECTOR(at) statement

// An operand's index, stride and count, as the loads and stores take them.
#define AT(at, operand) at.index[operand], at.stride[operand], min(at.left, LANES)

// What the operands of Walk::over_rows stand for.
#define ROW 1
#define COLUMN 2
