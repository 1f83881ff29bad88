// Where lines are too few to fill the device, they are cut into parts. The parts' totals are
// scanned in the same way, and each part then starts from the total of those before it.
#include <functional>

#include "opencl/common/items.h"
#include "opencl/kernels.h"
#include "opencl/scan/program.h"

namespace assay::opencl {
namespace {

constexpr uint64_t summed_dtypes = float_dtypes | plugin::dtypes(ASSAY_S32, ASSAY_S64);

struct Scan {
  int64_t outer, length, inner;
  bool reverse, exclusive;
  AssayDType from, to;
};

// y may be x.
using Launches = std::function<void(const Call&, Address x, Address y)>;

int64_t part_length_for(const Call& call, const Scan& scan) {
  const Device& device = device_of(call);
  const int64_t enough_lines = device.compute_units * (device.gpu ? 1024 : 64);
  const bool fills_the_device = scan.outer * scan.inner >= enough_lines;
  const int64_t short_part = device.gpu || scan.inner > 1 ? 32 : 1024;
  return fills_the_device && scan.length > short_part ? scan.length : short_part;
}

Launches plan(const Call& call, const Scan& scan) {
  const int64_t part_length = part_length_for(call, scan);
  const int64_t parts = divide_up(scan.length, part_length);
  const int64_t items = scan.outer * parts * scan.inner;
  const auto launch = [=, kernel = ItemKernel(call, scan_program, "cumsum")](
                          const Call& each, bool only_totals, Address x, Address carries,
                          Address y) {
    kernel(each, items, scan.length, scan.inner, part_length, parts, scan.reverse, scan.exclusive,
           only_totals, x, storage_of(scan.from), carries, y, storage_of(scan.to));
  };
  if (parts <= 1) {
    return [=](const Call& each, Address x, Address y) {
      launch(each, /*only_totals=*/false, x, Address(), y);
    };
  }
  const AssayDType summed = (plugin::dtypes(scan.from) & float_dtypes) != 0 ? ASSAY_F32 : scan.from;
  const Buffer totals(call, items * plugin::element_bytes(summed));
  const Launches scan_totals = plan(call, {.outer = scan.outer,
                                           .length = parts,
                                           .inner = scan.inner,
                                           .reverse = false,
                                           .exclusive = true,
                                           .from = summed,
                                           .to = summed});
  return [=](const Call& each, Address x, Address y) {
    launch(each, /*only_totals=*/true, x, Address(), totals);
    scan_totals(each, totals, totals);
    launch(each, /*only_totals=*/false, x, totals, y);
  };
}

Run prepare_cumsum(const Call& call) {
  const Tensor x = call.input(0);
  require_dtype(x, summed_dtypes);
  require_dtype(call.output(),
                has_dtype(x, float_dtypes) ? float_dtypes : plugin::dtypes(x.dtype()));
  const int axis = axis_of(call);
  const Launches launches = plan(call, {.outer = x.size(0, axis),
                                        .length = x.dim(axis),
                                        .inner = x.size(axis + 1, x.rank()),
                                        .reverse = call.flag("reverse"),
                                        .exclusive = call.flag("exclusive"),
                                        .from = x.dtype(),
                                        .to = call.output().dtype()});
  return [launches](const Call& each) { launches(each, each.input(0), each.output()); };
}

}  // namespace

void add_cumsum(plugin::Plugin& plugin) {
  add_untuned(plugin, "cumsum", "parts", summed_dtypes, ASSAY_IN_PLACE, prepare_cumsum);
}

}  // namespace assay::opencl
