// group_norm, instance_norm and batch_norm, on x[images, positions, channels].
//
// A sheaf is as many whole groups of channels as one work-group takes. It is one band, unless a
// single group is too wide and spans several. instance_norm has groups of one channel.
#include <algorithm>
#include <numeric>

#include "opencl/common/divisor.h"
#include "opencl/common/lines.h"
#include "opencl/common/mailbox.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr int64_t widest_cpu_band = 1024;
constexpr int64_t elements_per_cpu_item = 32768;
// The elements of a batch, which a GPU's work-item holds, and the rows that a CPU's takes together.
constexpr int64_t elements_per_gpu_batch = 32;
constexpr int64_t rows_per_cpu_batch = 8;

// Bands in bands.cl.
struct Bands {
  Divisor parts, spans, sheaves;
  Divisor vectors;
  Divisor reach;
  int64_t positions, part_length;
  int32_t channels, width, sheaf, band;
  int32_t rows;
  int32_t groups;
  float epsilon;
  Format x_format, y_format, gamma_format, beta_format;

  int64_t pieces() const { return parts.value * spans.value; }
};

Split split_for_bands(const Call& call) {
  int32_t widest = bytes_of(call.output());
  for (int i = 0; i < call.input_count(); ++i) widest = std::max(widest, bytes_of(call.input(i)));
  const bool repays_a_program = call.input(0).size() >= (device_of(call).gpu ? 1 << 13 : 1 << 18);
  Split split = repays_a_program ? split_for(call, {widest}) : split_for_any_dtype(call);
  split.bytes = repays_a_program ? widest : 0;
  const int64_t local_bytes_per_item = (2 * split.lanes + 4) * int64_t{sizeof(float)};
  split.group = static_cast<int32_t>(limits_of(call).group_of(split.group, local_bytes_per_item));
  return split;
}

class Tiling {
 public:
  // `width`: the channels of a group. Without `has_moments`, tiles share nothing.
  Tiling(const Call& call, int64_t images, int64_t width, bool has_moments)
      : call_(call),
        split_(split_for_bands(call)),
        images_(images),
        channels_(narrowed(call.input(0).dim(-1))),
        positions_(call.input(0).size() / (images * channels_)),
        width_(width),
        has_moments_(has_moments) {}

  Bands bands() const { return split_.gpu ? for_gpu() : for_cpu(); }
  int64_t tiles(const Bands& bands) const { return images_ * bands.sheaves.value * bands.pieces(); }

  Kernel kernel(const std::string& name) const {
    Program program = {"normalization/bands.cl",
                       {{"DEPTH", depth()}, {"WIDEST_BAND", widest_cpu_band}}};
    Split split = split_;
    if (split.bytes != 0) {
      program.defines.push_back({"X_STORAGE", storage_of(call_.input(0).dtype())});
      program.defines.push_back({"Y_STORAGE", storage_of(call_.output().dtype())});
    }
    for (int i = 0; i < call_.input_count(); ++i) {
      if (bytes_of(call_.input(i)) != split.bytes) split.bytes = 0;
    }
    if (bytes_of(call_.output()) != split.bytes) split.bytes = 0;
    return split.kernel(call_, program, name);
  }

 private:
  int64_t depth() const {
    return split_.gpu ? elements_per_gpu_batch / split_.lanes : rows_per_cpu_batch;
  }

  // With bands of about so many channels, and lines in one part.
  Bands with_bands_of(int64_t wanted) const {
    const int64_t lanes = split_.lanes;
    const int64_t widest = split_.gpu ? divide_up(split_.group, 4) * lanes : widest_cpu_band;
    const int64_t most_groups = split_.gpu && has_moments_ ? split_.group : widest;
    // Where they can, bands start at the edges of vectors, or better of a GPU's sectors of two.
    int64_t unit = width_;
    for (const int64_t edge : {lanes, split_.gpu ? 2 * lanes : lanes}) {
      const int64_t aligned = std::lcm(width_, edge);
      if (aligned <= widest && aligned / width_ <= most_groups) unit = aligned;
    }
    const int64_t most_units = std::min(widest, most_groups * width_) / unit;
    const int64_t units = std::max<int64_t>(std::min(divide_up(wanted, unit), most_units), 1);
    const int64_t sheaves = divide_up(channels_, units * unit);
    const int64_t sheaf = std::min(round_up(divide_up(channels_, sheaves), unit), channels_);
    const int64_t spans = divide_up(sheaf, widest);
    const int64_t band = spans == 1 ? sheaf : round_up(divide_up(sheaf, spans), lanes);
    const int64_t vectors = divide_up(band, lanes);
    const int64_t groups = divide_up(band, width_);
    return {.spans = Divisor(divide_up(sheaf, band)),
            .sheaves = Divisor(divide_up(channels_, sheaf)),
            .vectors = Divisor(vectors),
            .reach = Divisor(std::min(width_, band)),
            .positions = positions_,
            .part_length = positions_,
            .channels = narrowed(channels_),
            .width = narrowed(width_),
            .sheaf = narrowed(sheaf),
            .band = narrowed(band),
            .rows = narrowed(std::max<int64_t>(split_.group / vectors, 1)),
            .groups = narrowed(split_.gpu ? power_of_two_from(groups) : groups),
            .epsilon = real_parameter(call_, "epsilon"),
            .x_format = format_of(call_.input(0)),
            .y_format = format_of(call_.output()),
            .gamma_format = format_of(call_.input(1)),
            .beta_format = format_of(call_.input(2))};
  }

  static Bands in_parts(Bands bands, int64_t parts) {
    bands.part_length =
        round_up(divide_up(bands.positions, std::max<int64_t>(parts, 1)), bands.rows);
    bands.parts = Divisor(divide_up(bands.positions, bands.part_length));
    return bands;
  }

  Bands for_cpu() const {
    const Bands bands = with_bands_of(widest_cpu_band);
    const int64_t worthwhile = positions_ * bands.band / elements_per_cpu_item;
    if (!has_moments_) return in_parts(bands, worthwhile);
    return in_parts(bands, std::min(worthwhile, items_to_fill(call_) / 2 / tiles(bands)));
  }

  int64_t steps_of(const Bands& bands) const { return divide_up(positions_, bands.rows); }
  // The groups that a GPU runs at once. Those that find moments need many registers.
  int64_t resident_tiles() const { return 2 * device_of(call_).compute_units; }

  // Each part is one batch, or less of one where that puts more of the device to work.
  Bands in_batches(const Bands& bands) const {
    const int64_t filling = std::max<int64_t>(steps_of(bands) * tiles(bands) / resident_tiles(), 1);
    return in_parts(
        bands, divide_up(steps_of(bands), std::min(vectors_per_item(call_, filling), depth())));
  }

  // Merging moments takes as long as several batches, so there is one round of tiles.
  Bands in_one_round(const Bands& bands) const {
    constexpr int64_t batches_per_exchange = 2;
    if (steps_of(bands) <= batches_per_exchange * depth()) return bands;
    const int64_t batches = divide_up(steps_of(bands), vectors_per_item(call_, depth()));
    // Tiles that wait for each other must all be on the device at once.
    const int64_t most_parts =
        std::max<int64_t>(device_of(call_).compute_units, 2) / bands.spans.value;
    return in_parts(bands, std::min({batches, resident_tiles() / tiles(bands), most_parts}));
  }

  // Wide bands suit the memory. Narrow ones have fewer parts, which pass each other fewer moments.
  Bands for_gpu() const {
    constexpr int64_t most_vectors = 64;
    constexpr int64_t vectors_in_cache_line = 8;
    const int64_t lanes = split_.lanes;
    if (!has_moments_) return in_batches(with_bands_of(most_vectors * lanes));
    const bool is_large = call_.input(0).size() > items_to_fill(call_) * lanes;
    const int64_t fewest_vectors = is_large ? vectors_in_cache_line : 2;
    for (int64_t vectors = most_vectors;; vectors /= 2) {
      const Bands bands = with_bands_of(vectors * lanes);
      const bool is_short = steps_of(bands) <= 4 * depth() || vectors <= vectors_in_cache_line;
      const bool fills_the_device = 4 * tiles(bands) >= 3 * resident_tiles();
      if (vectors <= fewest_vectors || (is_short && fills_the_device)) return in_one_round(bands);
    }
  }

  const Call& call_;
  Split split_;
  int64_t images_, channels_, positions_, width_;
  bool has_moments_;
};

void require_floats(const Call& call) {
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), float_dtypes);
  require_dtype(call.output(), float_dtypes);
}

Run prepare_groups(const Call& call) {
  require_floats(call);
  const Tensor x = call.input(0);
  if (x.size() == 0) return [](const Call&) {};
  const int64_t width = call.op() == "group_norm" ? x.dim(-1) / call.integer("groups") : 1;
  const Tiling tiling(call, x.dim(0), width, /*has_moments=*/true);
  const Bands bands = tiling.bands();
  const int64_t tiles = narrowed(tiling.tiles(bands));
  Mailbox mailbox;
  if (bands.pieces() > 1) mailbox = Mailbox(call, tiles * bands.groups, bands.pieces() - 1);
  return [=, kernel = tiling.kernel("normalize_groups")](const Call& call) {
    mailbox(kernel, call, {tiles}, bands, call.input(0), call.output(), call.input(1),
            call.input(2));
  };
}

Run prepare_batch_norm(const Call& call) {
  require_floats(call);
  if (call.output().size() == 0) return [](const Call&) {};
  const Tiling tiling(call, /*images=*/1, /*width=*/1, /*has_moments=*/false);
  const Bands bands = tiling.bands();
  return [bands, tiles = narrowed(tiling.tiles(bands)),
          kernel = tiling.kernel("scale_channels")](const Call& call) {
    kernel(call, {tiles}, bands, call.input(0), call.output(), call.input(1), call.input(2),
           call.input(3), call.input(4), format_of(call.input(3)), format_of(call.input(4)));
  };
}

}  // namespace

void add_group_norm(plugin::Plugin& plugin) {
  add_kernel(plugin, "group_norm", "parts", float_dtypes, ASSAY_IN_PLACE, prepare_groups);
  add_kernel(plugin, "instance_norm", "teams", float_dtypes, ASSAY_IN_PLACE, prepare_groups);
  add_kernel(plugin, "batch_norm", "vectors", float_dtypes, ASSAY_IN_PLACE, prepare_batch_norm);
}

}  // namespace assay::opencl
