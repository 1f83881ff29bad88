#include "opencl/mixed/forms.h"

#include <string>
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// The values of the tunable `form`.
enum Form : int64_t { by_shape, streamed, tiled };

// The kernels of product/ take floats of 16 and 32 bits, and are the faster for many rows.
void leave_plain_floats(const Call& call, const Mixed& problem) {
  if (call.op() != "matmul" && call.op() != "fully_connected") return;
  bool are_all_plain = has_dtype(call.output(), float_dtypes);
  for (int i = 0; i < call.input_count(); ++i) {
    are_all_plain = are_all_plain && has_dtype(call.input(i), float_dtypes);
  }
  if (!are_all_plain) return;
  require(problem.x.storage != problem.w.storage && suits_streaming(problem),
          "other kernels take these floats");
}

Run prepare_mixed(const Call& call) {
  const MixedProduct product = mixed_product_of(call);
  leave_plain_floats(call, product.problem);
  if (call.output().size() == 0) return [](const Call&) {};
  const int64_t form = call.tuning(0);
  const bool wants_tiles = form == by_shape ? !suits_streaming(product.problem) : form == tiled;
  if (wants_tiles && has_room_for_tiles(call)) return prepare_tiles(call, product);
  return prepare_streamed(call, product);
}

}  // namespace

bool suits_streaming(const Mixed& problem) {
  constexpr int64_t most_rows = 8;
  // A slot shares no read of the weights with another.
  constexpr int64_t most_slots_of_an_expert = 4;
  if (problem.experts > 0) return problem.batches <= most_slots_of_an_expert * problem.experts;
  return problem.rows <= most_rows && problem.x.along_rows == 0 && problem.w.along_rows == 0;
}

void add_mixed_products(plugin::Plugin& plugin) {
  for (const std::string op : {"fully_connected", "matmul", "matmul_nbits", "expert_matmul"}) {
    const bool takes_f8 = op == "fully_connected" || op == "matmul";
    plugin::Description description =
        describe(op + "_mixed", op, takes_f8 ? any_float_dtypes : float_dtypes);
    description.tunables = {{"form", {by_shape, streamed, tiled}}};
    plugin.add(description, fitted(prepare_mixed));
  }
}

}  // namespace assay::opencl
