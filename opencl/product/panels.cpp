// The host side of panels.cl and in_place.cl.
#include "opencl/product/panels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/plan.h"

namespace assay::opencl {
namespace {

constexpr int64_t panels_per_packer = 16;
constexpr int64_t rows_in_place = 8;

struct Block {
  int64_t rows;
  int64_t panels;
};

int64_t panels_of(const Problem& problem) { return divide_up(problem.columns, panel_width); }

// Six rows of 16 sums fill the registers of AVX2 and NEON. AVX-512 has room for twelve.
int64_t register_rows_for(const Call& call) {
  if (call.tuning(0) != 0) return call.tuning(0);
  return device_of(call).float_lanes >= panel_width ? 12 : 6;
}

// The block with which the busiest core is done first. Times count products of a row and a vector.
Block fastest_block(const Call& call, const Problem& problem, int64_t phases,
                    int64_t register_rows) {
  constexpr double time_to_pack_a_row = 0.25;
  constexpr double time_to_fetch_a_panel = 6;
  constexpr double time_to_start = 500;
  // Cores do not keep in step, so small blocks are worth a little.
  constexpr double straggling_blocks = 0.1;
  const auto cores = static_cast<double>(device_of(call).compute_units);
  const double layers = static_cast<double>(phases) * problem.batches * problem.splits;
  const double depth = std::min(problem.depth, problem.split_depth);
  const int64_t most_rows = std::min(call.tuning(1), round_up(problem.rows, register_rows));
  Block fastest = {};
  double least_time = std::numeric_limits<double>::infinity();
  for (int64_t rows = register_rows; rows <= most_rows; rows += register_rows) {
    for (int64_t panels = 1; panels <= std::min(call.tuning(2), panels_of(problem)); ++panels) {
      const auto tiles = static_cast<double>(divide_up(problem.rows, rows) *
                                             divide_up(panels_of(problem), panels));
      const auto height = static_cast<double>(std::min<int64_t>(rows, problem.rows));
      const auto width = static_cast<double>(panels);
      const double step_time =
          height * width + height * time_to_pack_a_row + width * time_to_fetch_a_panel;
      const double time = (std::ceil(tiles * layers / cores) + straggling_blocks) *
                          (step_time * depth + time_to_start);
      if (time >= least_time) continue;
      least_time = time;
      fastest = {rows, panels};
    }
  }
  return fastest;
}

int64_t packed_vectors(const Problem& problem) {
  return problem.b.matrices * panels_of(problem) * problem.depth;
}

int64_t packed_bytes(const Problem& problem) {
  return packed_vectors(problem) * panel_width * int64_t{sizeof(float)};
}

bool is_worth_prepacking(const Call& call, const Problem& problem) {
  if (packed_bytes(problem) > limits_of(call).buffer_bytes) return false;
  // A launch that packs an input, and its way to memory and back, pay only if many blocks read it.
  constexpr int64_t many_rows = 512;
  const bool is_shared = int64_t{problem.rows} * problem.batches > many_rows * problem.b.matrices;
  return problem.b.constant_values != 0 || is_shared;
}

bool can_stay_in_place(const Problem& problem) {
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const bool are_singles =
      a.storage == ASSAY_F32 && b.storage == ASSAY_F32 && problem.finish.storage == ASSAY_F32;
  const bool are_readable = a.layout == Layout::along_depth ||
                            (a.layout == Layout::along_rows && b.layout == Layout::along_rows);
  return are_singles && are_readable;
}

// Whether the product is a few long dot products for each row, which would leave a panel empty.
bool has_few_columns(const Problem& problem) {
  constexpr int64_t most_columns = 8;
  constexpr int64_t least_depth = 64;
  return problem.columns <= most_columns && problem.depth >= least_depth &&
         problem.b.layout == Layout::along_depth;
}

// The longest runs of columns that still give each core as many.
int64_t columns_in_place(const Call& call, const Problem& problem) {
  constexpr int64_t most_columns = 2048;
  const int64_t cores_per_batch = divide_up(device_of(call).compute_units, problem.batches);
  const int64_t parts = round_up(divide_up(problem.columns, most_columns), cores_per_batch);
  return round_up(divide_up(problem.columns, parts), panel_width);
}

int64_t packed_bytes(std::span<const Product> products) {
  int64_t bytes = 0;
  for (const Product& product : products) bytes += packed_bytes(product.problem);
  return bytes;
}

// Whether no phase needs a launch of its own: to pack, to pad the image, or to join a split depth.
bool can_share_a_launch(const Call& call, std::span<const Product> phases) {
  const auto is_simple = [](const Product& phase) {
    const Problem& problem = phase.problem;
    return problem.b.constant_values != 0 &&
           problem.a.channels * element_bytes(problem.a) % 16 == 0 &&
           problem.depth <= longest_integer_sum;
  };
  return phases.size() > 1 && std::ranges::all_of(phases, is_simple) &&
         packed_bytes(phases) <= limits_of(call).buffer_bytes;
}

Plan plan_for(const Call& call, const Product& product) {
  Plan plan(call, product, {});
  plan.split(call, 1, slice_steps);
  return plan;
}

// Makes the second operand stand for panels that begin at this vector. Returns what it was.
Operand point_to_panels(Problem& problem, int64_t start) {
  const Operand unpacked = problem.b;
  problem.b.start = start;
  problem.b.matrix_stride = panels_of(problem) * problem.depth;
  return unpacked;
}

// One launch: of a product, or of phases that can_share_a_launch(). The first has the most rows.
class Panels {
 public:
  Panels(const Call& call, std::span<const Product> phases, const PanelWriter& write = {})
      : plan_(plan_for(call, phases.front())) {
    const Problem& problem = plan_.problem();
    const bool prepacked = is_worth_prepacking(call, problem);
    const bool has_few_rows = !prepacked && problem.rows <= rows_in_place;
    is_in_place_ = phases.size() == 1 && can_stay_in_place(problem) &&
                   (has_few_rows || has_few_columns(problem));
    if (is_in_place_) {
      multiply_ = Kernel(call, {"product/in_place.cl"}, "product_in_place", {.items = 1});
      block_ = {rows_in_place, columns_in_place(call, problem) / panel_width};
    } else {
      const int64_t register_rows = register_rows_for(call);
      const Program program = {
          "product/panels.cl",
          {{"REGISTER_ROWS", register_rows}, {"PREPACKED", prepacked ? 1 : 0}}};
      multiply_ = Kernel(call, program, "product_panels", {.items = 1});
      block_ = fastest_block(call, problem, std::ssize(phases), register_rows);
      if (prepacked) prepare_packing(call, program, phases.subspan(1), write);
    }
    grid_ = {plan_.tiles(block_.rows, block_.panels * panel_width), std::ssize(phases)};
  }

  void run(const Call& call) const {
    if (pack_ && unpacked_.constant_values == 0) pack(call, plan_, unpacked_);
    const Address b = panels_.handle() != nullptr ? Address(panels_) : plan_.b(call);
    const auto rows = static_cast<int32_t>(block_.rows);
    const auto panels = static_cast<int32_t>(block_.panels);
    if (is_in_place_) {
      plan_.launch(call, multiply_, grid_, b, rows, panels);
    } else {
      plan_.launch(call, multiply_, grid_, b, rows, panels, later_phases_);
    }
  }

 private:
  void prepare_packing(const Call& call, const Program& program,
                       std::span<const Product> later_phases, const PanelWriter& write) {
    unpacked_ = point_to_panels(plan_.problem(), 0);
    panels_ = Buffer(call, packed_bytes(plan_.problem()) + packed_bytes(later_phases));
    if (write) {
      write(panels_);
      return;
    }
    pack_ = Kernel(call, program, "pack_panels", {.items = 1});
    if (unpacked_.constant_values != 0) pack(call, plan_, unpacked_);
    if (!later_phases.empty()) pack_phases(call, later_phases);
  }

  void pack_phases(const Call& call, std::span<const Product> phases) {
    std::vector<Problem> problems;
    int64_t start = packed_vectors(plan_.problem());
    for (const Product& phase : phases) {
      Plan plan = plan_for(call, phase);
      const Operand unpacked = point_to_panels(plan.problem(), start);
      pack(call, plan, unpacked);
      start += packed_vectors(plan.problem());
      problems.push_back(plan.problem());
    }
    later_phases_ = Buffer(call, problems);
  }

  void pack(const Call& call, const Plan& plan, const Operand& unpacked) const {
    const Problem& problem = plan.problem();
    const int64_t parts =
        divide_up(panels_of(problem), panels_per_packer) * divide_up(problem.depth, slice_steps);
    pack_(call, {unpacked.matrices * parts}, plan.b(call), panels_, problem.b.start, unpacked,
          problem.depth);
  }

  Plan plan_;
  bool is_in_place_ = false;
  Operand unpacked_;
  Buffer panels_;  // only where they are packed beforehand
  Buffer later_phases_;
  Kernel pack_;
  Kernel multiply_;
  Block block_ = {};
  Grid grid_;
};

Run prepare_panels(const Call& call) {
  require_cpu(call);
  const std::vector<Product> products = products_of(call);
  std::vector<Panels> launches;
  if (can_share_a_launch(call, products)) {
    launches.emplace_back(call, products);
  } else {
    for (const Product& product : products) launches.emplace_back(call, std::span(&product, 1));
  }
  return [launches](const Call& each_run) {
    for (const Panels& launch : launches) launch.run(each_run);
  };
}

}  // namespace

plugin::Description describe_panels(const std::string& name, const std::string& op,
                                    uint64_t dtypes) {
  plugin::Description description = describe(name, op, dtypes);
  description.tunables = {
      {"register_rows", {0, 6, 4, 12}}, {"block_rows", {96, 48}}, {"block_panels", {16, 8}}};
  return description;
}

Run prepare_written_panels(const Call& call, const Product& product, const PanelWriter& write) {
  require(is_worth_prepacking(call, product.problem),
          "the device has no room for the decoded weights");
  return
      [panels = Panels(call, {&product, 1}, write)](const Call& each_run) { panels.run(each_run); };
}

void add_panel_products(plugin::Plugin& plugin) {
  add_product_kernels(plugin, describe_panels("panels", "", layer_dtypes), prepare_panels);
}

}  // namespace assay::opencl
