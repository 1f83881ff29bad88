#include "common/quads.cl"

// A float tensor that may be left out, and is then of this type.
#define ABSENT (-1)
#define FLOATS_IN(x) INPUT(x), int x##_storage
#define FLOATS_OUT(x) OUTPUT(x), int x##_storage

// Each work-item keeps `quads` vectors of the state in the workspace. On a GPU those of neighbours
// are interleaved, so that they are read together.
#define OWN_STATE(workspace, item, quads) ((workspace) + (GPU ? (item) : (item) * (quads)))
#define STATE_STEP(items) (GPU ? (items) : 1)

INLINE long shared_head(long head, long heads, long fewer, bool is_tiled) {
  return is_tiled ? head % fewer : head / (heads / fewer);
}

INLINE float softplus(float x) { return fmax(x, 0.0f) + log1p(exp(-fabs(x))); }
