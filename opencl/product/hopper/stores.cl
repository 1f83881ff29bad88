// A tile's way to the output, through shared memory.

#include "product/hopper/output.cl"

// A slab's results wait in shared memory in pieces of PIECE columns.
#define PIECE_ROW_BYTES (2 * PIECE)
#define PIECE_BYTES (SLAB_ROWS * PIECE_ROW_BYTES)
#define SLAB_PIECES (WIDTH / PIECE)
#define PIECES (SLABS_EACH * SLAB_PIECES)
#define BATCH_PIECES (STORES_BOXES ? 64 / PIECE : PIECES)
#define BUFFER_BYTES (SPLIT ? 0 : PIECES * PIECE_BYTES)

INLINE void stage_piece(const Output* output, uint buffer, uint sums[][4], int piece) {
  const uint lane = get_local_id(0) % 32;
  uint2 biases[PIECE / 8];
  UNROLL for (int j = 0; j < PIECE / 8; ++j) biases[j] = biases_of(output, piece * (PIECE / 8) + j);
  UNROLL for (int j = 0; j < PIECE / 8; j += 2) {
    const int fragment = piece * (PIECE / 8) + j;
    const uint2 left = finish_fragment(output, as_floats(sums[fragment]), biases[j]);
    const uint2 right = finish_fragment(output, as_floats(sums[fragment + 1]), biases[j + 1]);
    const uint place = swizzled(warp_row() + lane % 16, j + lane / 16, PIECE_ROW_BYTES);
    store_matrices(buffer + place, (uint4)(left.x, left.y, right.x, right.y));
  }
}

// For a consumer.
INLINE void stage_pieces(const Output* output, Sums sums) {
  UNROLL for (int i = 0; i < PIECES; ++i) {
    stage_piece(output, output->buffers + i * PIECE_BYTES, sums[i / SLAB_PIECES], i % SLAB_PIECES);
    if ((i + 1) % BATCH_PIECES != 0 && i + 1 < PIECES) continue;
    if (STORES_BOXES) fence_for_engines();
    pass_by(batch_is_staged(output, i / BATCH_PIECES), TEAM_ITEMS);
  }
}

// For its assistant. The copy engine stores the pieces while the next tile is multiplied.
INLINE void send_pieces(const Geometry* geometry, const Tile* tile, const Output* output) {
  UNROLL for (int i = 0; i < PIECES; ++i) {
    const Pixel corner = corner_of(geometry, tile, output, i / SLAB_PIECES);
    const int4 at =
        (int4)(tile->column + i % SLAB_PIECES * PIECE, corner.x, corner.y, corner.image);
    if (i % BATCH_PIECES == 0) meet_at(batch_is_staged(output, i / BATCH_PIECES), TEAM_ITEMS);
    if (STORES_BOXES && is_elected()) {
      store_box_5d(output->map, at, tile->layer.batch, output->buffers + i * PIECE_BYTES);
      commit_stores();
    }
  }
}

INLINE uint chunk_address(const Output* output, int slab, uint row, uint chunk) {
  const uint buffer = output->buffers + (slab * SLAB_PIECES + chunk / (PIECE / 8)) * PIECE_BYTES;
  return buffer + swizzled(warp_row() + row, chunk % (PIECE / 8), PIECE_ROW_BYTES);
}

// `own_row` is where the warp's row `lane % 16` starts.
INLINE long start_of_row(long own_row, uint row) {
  return upsample(word_of_lane(own_row >> 32, row), word_of_lane(own_row, row));
}

// These two copy a warp's 16 rows of a slab, of which `columns` exist, from `y` on.
INLINE void copy_chunks(const Output* output, int slab, long own_row, global ushort* y,
                        uint columns) {
#pragma unroll 4
  for (uint first = 0; first < 16 * FRAGMENTS; first += 32) {
    const uint row = (first + (uint)get_local_id(0) % 32) / FRAGMENTS;
    const uint chunk = (first + (uint)get_local_id(0) % 32) % FRAGMENTS;
    const long start = start_of_row(own_row, row);
    const uint4 elements = load_shared(chunk_address(output, slab, row, chunk));
    if ((start != NO_ROW) & (8 * chunk < columns))
      *(global uint4*)(y + start + 8 * chunk) = elements;
  }
}

INLINE void copy_elements(const Output* output, int slab, long own_row, global ushort* y,
                          uint columns) {
  const uint lane = get_local_id(0) % 32;
#pragma unroll 2
  for (uint row = 0; row < 16; ++row) {
    const long start = start_of_row(own_row, row);
    ushort elements[(WIDTH + 31) / 32];
    UNROLL for (int i = 0; 32 * i < WIDTH; ++i) {
      const uint chunk = min(4 * i + lane / 8, FRAGMENTS - 1u);
      elements[i] = load_shared_half(chunk_address(output, slab, row, chunk) + lane % 8 * 2);
    }
    UNROLL for (int i = 0; 32 * i < WIDTH; ++i) {
      if ((start != NO_ROW) & (32 * i + lane < columns)) (y + start + lane)[32 * i] = elements[i];
    }
  }
}

// For rows that are unaligned or scattered, which the copy engine cannot store.
INLINE void store_rows(const Geometry* geometry, const Tile* tile, const Output* output) {
  synchronize_warp();
  global ushort* const y = (global ushort*)output->y + tile->column;
  const uint columns = min(geometry->columns - tile->column, WIDTH);
  UNROLL for (int i = 0; i < SLABS_EACH; ++i) {
    const Pixel corner = corner_of(geometry, tile, output, i);
    const long row = output_row(geometry, &tile->layer, corner, warp_row() + get_local_id(0) % 16);
    if (geometry->columns % 8 == 0) {
      copy_chunks(output, i, row, y, columns);
    } else {
      copy_elements(output, i, row, y, columns);
    }
  }
}
