#include <vector>

#include "neon/families.h"
#include "neon/gemm/layer.h"
#include "neon/runtime/cpu.h"
#include "neon/vector/rows.h"
#include "neon/window/pooling_loops.h"
#include "neon/window/window.h"

namespace assay::neon {
namespace {

// Consecutive outputs along an axis whose windows are cut alike.
struct Stretch {
  Interval places;
  int64_t first_tap;
  int64_t taps;     // that lie on the input
  int64_t counted;  // in an average's divisor
};

class PoolingAxis {
 public:
  PoolingAxis(const Call& call, int axis)
      : window(window_axis(call, axis, call.integers("window")[axis])),
        padded_(window.pad + window.input + call.integers("pad")[2 + axis]),
        counts_padding_(call.op() == "avg_pool2d" && call.flag("count_include_pad")) {}

  Stretch at(int64_t place) const {
    const Interval taps = window.taps_inside(place);
    const Interval counted =
        counts_padding_ ? steps_inside(place * window.stride, window.dilation, window.taps, padded_)
                        : taps;
    return {{place, place + 1}, taps.begin, taps.size(), counted.size()};
  }

  std::vector<Stretch> stretches() const {
    std::vector<Stretch> all;
    for (int64_t place = 0; place < window.output; ++place) {
      const Stretch next = at(place);
      if (!all.empty() && all.back().first_tap == next.first_tap && all.back().taps == next.taps &&
          all.back().counted == next.counted) {
        ++all.back().places.end;
      } else {
        all.push_back(next);
      }
    }
    return all;
  }

  int64_t most_taps() const { return std::min(window.taps, window.input); }

  WindowAxis window;

 private:
  int64_t padded_;
  bool counts_padding_;
};

class Pooling {
 public:
  Pooling(const Call& call, bool computes_in_f16) : rows_(call, 0), columns_(call, 1) {
    const Tensor x = call.input(0), y = call.output();
    require(is_one_of(x, q8_dtypes)
                ? is_one_of(y, q8_dtypes) && !x.per_channel() && !y.per_channel()
                : is_one_of(x, float_dtypes) && y.dtype() == x.dtype(),
            "takes a float to the same dtype, or Q8 to Q8");
    const int64_t taps = rows_.most_taps() * columns_.most_taps();
    if (computes_in_f16) {
      require(x.dtype() == ASSAY_F16, "takes only f16");
      loop_ = half_loop(call);
    } else if (call.op() == "max_pool2d") {
      loop_ = max_loop(x.dtype(), Encoding(x.raw()) != Encoding(y.raw()));
    } else {
      require(!x.quantized() || taps <= 1 << 23, "the sum of so large a window could pass 32 bits");
      loop_ = average_loop(x.dtype(), taps);
    }
    if (y.size() != 0) stretches_ = columns_.stretches();
    const int64_t pixel_bytes = x.dim(3) * static_cast<int64_t>(element_bytes(x.dtype()));
    common_ = {.pixel_bytes = pixel_bytes,
               .row_step = rows_.window.dilation * x.dim(2) * pixel_bytes,
               .column_step = columns_.window.dilation * pixel_bytes,
               .zero_point = x.zero_point(),
               .scale = x.scale() / y.scale(),
               .finish = finish_for(y)};
    grain_ = grain_for(y.dim(2) * y.dim(3) * taps);
  }

  void run(const Call& call) const {
    if (stretches_.empty()) return;
    parallel_for(call.threads(), call.output().dim(0) * rows_.window.output, grain_,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t line = begin; line < end; ++line) run_line(call, line);
                 });
  }

 private:
  PoolingLoop half_loop(const Call& call) const {
    if (call.op() == "max_pool2d") return half_max_loop();
    // Beyond 2,048 equal terms, an f16 sum no longer grows.
    constexpr int64_t most_taps = 1024;
    require(rows_.window.taps <= most_taps / columns_.window.taps,
            "the window is too large for a sum in f16");
    return half_average_loop();
  }

  void run_line(const Call& call, int64_t line) const {
    const WindowAxis &down = rows_.window, &across = columns_.window;
    const Source x{call.input(0).data<const std::byte>(), common_.pixel_bytes};
    const Target y{call.output().data<std::byte>(), common_.pixel_bytes};
    const Stretch rows = rows_.at(line % down.output);
    const int64_t top =
        line / down.output * down.input + down.position(rows.places.begin, rows.first_tap);
    PoolingRun run = common_;
    run.height = rows.taps;
    for (const Stretch& columns : stretches_) {
      const int64_t left = across.position(columns.places.begin, columns.first_tap);
      run.windows = {x.at(top * across.input + left).data, across.stride * x.stride};
      run.output = y.at(line * across.output + columns.places.begin);
      run.pixels = columns.places.size();
      run.width = columns.taps;
      run.divisor = static_cast<float>(rows.counted * columns.counted);
      loop_(run);
    }
  }

  PoolingAxis rows_, columns_;
  std::vector<Stretch> stretches_;
  PoolingLoop loop_;
  PoolingRun common_;
  int64_t grain_;
};

}  // namespace

void add_pooling_kernels(Plugin& plugin) {
  for (const std::string op : {"max_pool2d", "avg_pool2d"}) {
    add_kernel(plugin, {.name = op, .op = op, .dtypes = float_dtypes | q8_dtypes},
               prepare_class<Pooling>(/*computes_in_f16=*/false));
  }
  if (cpu_features().fp16) {
    add_kernel(plugin,
               {.name = "max_pool2d_f16_fp16", .op = "max_pool2d", .dtypes = dtypes(ASSAY_F16)},
               prepare_class<Pooling>(/*computes_in_f16=*/true));
    add_kernel(plugin,
               {.name = "avg_pool2d_f16_fp16",
                .op = "avg_pool2d",
                .dtypes = dtypes(ASSAY_F16),
                .contract = "accumulator=f16"},
               prepare_class<Pooling>(/*computes_in_f16=*/true));
  }
}

}  // namespace assay::neon
