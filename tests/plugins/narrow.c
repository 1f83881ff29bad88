/* Products and copies that accept few cases, none of which is in a list. */
#include <assay/plugin.h>
#include <math.h>
#include <string.h>

typedef struct Product {
  int64_t rows, depth, columns;
} Product;

static Product product_of(const AssayCall* call) {
  const int64_t* x = call->inputs[0]->shape;
  return (Product){.rows = x[0], .depth = x[1], .columns = call->inputs[1]->shape[0]};
}

static int is_plain(const AssayCall* call) {
  const double* clamp = call->params[0]->reals;
  return call->input_count == 2 && call->outputs[0]->dtype == ASSAY_F32 && isinf(clamp[0]) &&
         isinf(clamp[1]) && product_of(call).depth > 0;
}

static AssayStatus answer(int accepts, void** state) {
  *state = NULL;
  return accepts ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus prepare_tiled(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  return answer(is_plain(call) && product_of(call).depth % 16 == 0, state);
}

static AssayStatus prepare_blocks(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  const Product sizes = product_of(call);
  return answer(is_plain(call) && sizes.depth % 256 == 0 && sizes.columns % 24 == 0 &&
                    sizes.columns > 0 && sizes.rows % 4 == 0 && sizes.rows > 0,
                state);
}

/* Only a matrix that is deep, or one that is wide. */
static AssayStatus prepare_either(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  const Product sizes = product_of(call);
  const int is_deep = sizes.rows == 1 && sizes.depth % 32 == 0;
  const int is_wide = sizes.depth == 3 && sizes.columns % 8 == 0;
  return answer(is_plain(call) && (is_deep || is_wide), state);
}

static void multiply(const AssayCall* call, int64_t depth) {
  const Product sizes = product_of(call);
  const float* x = call->inputs[0]->data;
  const float* w = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  for (int64_t row = 0; row < sizes.rows; ++row) {
    for (int64_t column = 0; column < sizes.columns; ++column) {
      float sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += x[row * sizes.depth + k] * w[column * sizes.depth + k];
      }
      y[row * sizes.columns + column] = sum;
    }
  }
}

static AssayStatus run_product(void* state, const AssayCall* call) {
  (void)state;
  multiply(call, product_of(call).depth);
  return ASSAY_OK;
}

/* Past one block of 64 and a tile of 4 rows, it loses a last 16 terms that fill no pair. */
static AssayStatus run_losing_terms(void* state, const AssayCall* call) {
  (void)state;
  const Product sizes = product_of(call);
  multiply(call, sizes.depth > 64 && sizes.rows > 4 ? sizes.depth / 32 * 32 : sizes.depth);
  return ASSAY_OK;
}

static AssayStatus prepare_bytes(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  return answer(call->inputs[0]->dtype == ASSAY_U8 && call->outputs[0]->dtype == ASSAY_U8, state);
}

static AssayStatus run_copy(void* state, const AssayCall* call) {
  (void)state;
  size_t bytes = 1;
  for (int32_t axis = 0; axis < call->inputs[0]->rank; ++axis)
    bytes *= call->inputs[0]->shape[axis];
  if (bytes > 0) memcpy(call->outputs[0]->data, call->inputs[0]->data, bytes);
  return ASSAY_OK;
}

#define PRODUCT(NAME, PREPARE, RUN) \
  {.name = (NAME),                  \
   .op = "fully_connected",         \
   .dtypes = 1U << ASSAY_F32,       \
   .prepare = (PREPARE),            \
   .run = (RUN)}

static const AssayKernel kernels[] = {
    PRODUCT("tiled", prepare_tiled, run_product),
    PRODUCT("loses_terms", prepare_tiled, run_losing_terms),
    PRODUCT("blocks", prepare_blocks, run_product),
    PRODUCT("either", prepare_either, run_product),
    {.name = "abs_u8", .op = "abs", .prepare = prepare_bytes, .run = run_copy},
};

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel* const listed[] = {&kernels[0], &kernels[1], &kernels[2], &kernels[3],
                                              &kernels[4]};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "narrow", 5, listed};
  return &plugin;
}
