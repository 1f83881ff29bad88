// Where lines are too few to fill the device, they are cut into parts. The parts' totals are
// scanned in the same way, and each part then starts from the total of those before it.
#include <algorithm>
#include <functional>

#include "opencl/common/held.h"
#include "opencl/common/items.h"
#include "opencl/common/lines.h"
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

// The kernel for a scan, and the lines that each of its work-items takes side by side.
struct Scanner {
  Kernel kernel;
  int64_t lanes = 1;
};

Scanner scanner_for(const Call& call, const Scan& scan) {
  const Split split = split_for_any_dtype(call);
  const bool of_floats = (plugin::dtypes(scan.from) & float_dtypes) != 0;
  const Program vectors = {"scan/cumsum_vectors.cl"};
  if (of_floats && scan.inner >= 4)
    return {split.kernel(call, vectors, "cumsum_across"), split.lanes};
  if (of_floats && scan.inner == 1 && !split.gpu)
    return {split.kernel(call, vectors, "cumsum_along")};
  return {Kernel(call, {scan_program}, "cumsum", {limits_of(call).group_of(split.gpu ? 64 : 16)})};
}

int64_t part_length_for(const Call& call, const Scan& scan, const Scanner& scanner) {
  const Device& device = device_of(call);
  const int64_t enough_items =
      device.compute_units * (device.gpu ? 512 : 4 * scanner.kernel.group_items());
  const bool fills_the_device = scan.outer * divide_up(scan.inner, scanner.lanes) >= enough_items;
  const int64_t short_part =
      device.gpu ? 32 : std::max<int64_t>(16384 / std::max<int64_t>(scan.inner, 1), 32);
  return fills_the_device && scan.length > short_part ? scan.length : short_part;
}

Launches plan(const Call& call, const Scan& scan) {
  const Scanner scanner = scanner_for(call, scan);
  const int64_t part_length = part_length_for(call, scan, scanner);
  const int64_t parts = divide_up(scan.length, part_length);
  const int64_t items = scan.outer * parts * divide_up(scan.inner, scanner.lanes);
  const auto launch = [=, kernel = scanner.kernel](const Call& each, bool only_totals, Address x,
                                                   Address carries, Address y) {
    kernel(each, kernel.grid_for(items), items, scan.length, scan.inner, part_length, parts,
           scan.reverse, scan.exclusive, only_totals, x, storage_of(scan.from), carries, y,
           storage_of(scan.to));
  };
  if (parts <= 1) {
    return [=](const Call& each, Address x, Address y) {
      launch(each, /*only_totals=*/false, x, Address(), y);
    };
  }
  const AssayDType summed = (plugin::dtypes(scan.from) & float_dtypes) != 0 ? ASSAY_F32 : scan.from;
  const Buffer totals(call, scan.outer * parts * scan.inner * plugin::element_bytes(summed));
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

Run prepare_held(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  require_dtype(x, float_dtypes);
  require_dtype(y, float_dtypes);
  const Lines lines = lines_along(x, axis_of(call));
  require(lines.along(), "the axis is not the last");
  const Program program = {"scan/held_cumsum.cl",
                           {{"REVERSE", call.flag("reverse")},
                            {"EXCLUSIVE", call.flag("exclusive")},
                            {"X_STORAGE", storage_of(x.dtype())},
                            {"Y_STORAGE", storage_of(y.dtype())}}};
  const HeldRows rows(call, lines.outer, lines.length, std::max(bytes_of(x), bytes_of(y)), program,
                      "cumsum_held");
  return [rows](const Call& each) { rows(each, each.input(0), each.output()); };
}

}  // namespace

void add_cumsum(plugin::Plugin& plugin) {
  add_untuned(plugin, "cumsum", "parts", summed_dtypes, ASSAY_IN_PLACE, prepare_cumsum);
  add_held_kernel(plugin, "cumsum", ASSAY_IN_PLACE, prepare_held);
}

}  // namespace assay::opencl
