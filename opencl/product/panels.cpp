// The host side of panels.cl.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/plan.h"

namespace assay::opencl {
namespace {

constexpr int64_t slice = 256;
constexpr int64_t panel_width = 16;

// The size of the fewest equal parts, in multiples of `step`, that are at most `limit`.
int64_t even_part(int64_t size, int64_t limit, int64_t step) {
  return round_up(divide_up(size, divide_up(size, limit)), step);
}

class Panels {
 public:
  static void require_support(const Call& call) { require_cpu(call); }

  Panels(const Call& call, const Product& product) : plan_(call, product, {}) {
    Problem& problem = plan_.problem();
    const int64_t panels = divide_up(problem.columns, panel_width);
    const int64_t packed_bytes =
        problem.b.matrices * panels * problem.depth * panel_width * int64_t{sizeof(float)};
    const bool prepacked = packed_bytes <= limits_of(call).buffer_bytes;
    const int64_t register_rows = call.tuning(0);
    const Program program = {"product/panels.cl",
                             {{"REGISTER_ROWS", register_rows}, {"PREPACKED", prepacked ? 1 : 0}}};
    multiply_ = Kernel(call, program, "product_panels", {.items = 1});
    plan_.split(call, 1, slice);

    block_rows_ = even_part(problem.rows, call.tuning(1), register_rows);
    block_panels_ = even_part(panels, call.tuning(2), 1);
    // Smaller blocks, until every core has a few.
    while (blocks() < 4 * device_of(call).compute_units) {
      if (block_panels_ > 4) {
        block_panels_ = divide_up(block_panels_, 2);
      } else if (block_rows_ > 4 * register_rows) {
        block_rows_ = round_up(block_rows_ / 2, register_rows);
      } else {
        break;
      }
    }

    if (!prepacked) return;
    pack_ = Kernel(call, program, "pack_panels", {.items = 1});
    unpacked_ = problem.b;
    problem.b.start = 0;
    problem.b.matrix_stride = panels * problem.depth;
    panels_ = Buffer(call, packed_bytes);
    if (unpacked_.constant_values != 0) pack(call);
  }

  void run(const Call& call) const {
    if (pack_ && unpacked_.constant_values == 0) pack(call);
    const Address b = pack_ ? Address(panels_) : plan_.b(call);
    plan_.launch(call, multiply_, {blocks()}, b, static_cast<int32_t>(block_rows_),
                 static_cast<int32_t>(block_panels_));
  }

 private:
  int64_t blocks() const { return plan_.tiles(block_rows_, block_panels_ * panel_width); }

  void pack(const Call& call) const {
    const Problem& problem = plan_.problem();
    const int64_t parts = divide_up(problem.columns, panel_width) * divide_up(problem.depth, slice);
    pack_(call, {unpacked_.matrices * parts}, plan_.b(call), panels_, unpacked_, problem.depth);
  }

  Plan plan_;
  Operand unpacked_;
  Buffer panels_;
  Kernel pack_;  // none where the panels would not fit a buffer
  Kernel multiply_;
  int64_t block_rows_ = 0;
  int64_t block_panels_ = 0;
};

}  // namespace

void add_panel_products(plugin::Plugin& plugin) {
  plugin::Description description = describe("panels", "", layer_dtypes);
  // Six rows of 16 sums fill the registers of AVX2 and NEON. AVX-512 has room for twelve.
  description.tunables = {
      {"register_rows", {6, 4, 12}}, {"block_rows", {96, 48}}, {"block_panels", {16, 8}}};
  add_product_kernels<Panels>(plugin, description);
}

}  // namespace assay::opencl
