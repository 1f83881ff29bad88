// Softmax and the norms.
#include <algorithm>

#include "opencl/common/lines.h"
#include "opencl/common/walk.h"
#include "opencl/kernels.h"
#include "opencl/normalization/mask_axes.h"

namespace assay::opencl {
namespace {

// The sum of a norm with a residual, and else y.
Tensor last_output(const Call& call) { return call.output(call.output_count() - 1); }

// Four lanes on a GPU whatever the dtype, as kept lines are f32 and local memory is fastest so.
Split split_for_norm(const Call& call, uint64_t dtypes) {
  Split split = split_for_any_dtype(call);
  require_dtype(call.output(), dtypes);
  split.bytes = bytes_of(call.output());
  for (int input = 0; input < call.input_count(); ++input) {
    require_dtype(call.input(input), dtypes);
    if (bytes_of(call.input(input)) != bytes_of(call.output())) split.bytes = 0;
  }
  require_dtype(last_output(call), dtypes);
  if (bytes_of(last_output(call)) != bytes_of(call.output())) split.bytes = 0;
  return split;
}

Kernel norm_kernel(const Call& call, const Split& split, const std::string& name,
                   int64_t local_argument_bytes = 0) {
  return split.kernel(call, {"normalization/program.cl"}, name, local_argument_bytes);
}

// Launches NAME_regular, NAME_along or NAME_across, whose parameters begin with LINES.
class LineKernel {
 public:
  LineKernel(const Call& call, uint64_t dtypes, const Lines& lines, const std::string& name)
      : split_(split_for_norm(call, dtypes)),
        lines_(with_teams(call, split_, lines, items_to_fill(call), false)) {
    const int64_t local_bytes = limits_of(call).local_bytes;
    const int64_t room = std::min(local_bytes * 7 / 8, local_bytes - scratch_bytes());
    const int64_t steps = divide_up(lines_.vectors(split_), lines_.team);
    const int64_t most_steps = room / (split_.group * vector_bytes());
    slots_ = static_cast<int32_t>(std::max<int64_t>(std::min(steps, most_steps), 1) * split_.group);
    const int64_t argument_bytes = kept_bytes() + scratch_bytes();
    const char* const direction = lines.along() ? "_along" : "_across";
    kernel_ = norm_kernel(call, split_, name + direction, argument_bytes);
    // instance_norm's weights do not lie along a line.
    if (lines.along() && lines.length % split_.lanes == 0 && steps <= most_steps &&
        call.op() != "instance_norm") {
      regular_ = norm_kernel(call, split_, name + "_regular", argument_bytes);
    }
  }

  template <typename... Arguments>
  void operator()(const Call& call, const Arguments&... arguments) const {
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    if (y.size() == 0) return;
    const Kernel& kernel = regular_ && is_aligned(call) ? regular_ : kernel_;
    kernel(call, lines_.grid(split_), lines_, LocalBytes{static_cast<size_t>(kept_bytes())}, slots_,
           LocalBytes{static_cast<size_t>(scratch_bytes())}, x, y, format_of(x), format_of(y),
           arguments...);
  }

 private:
  int64_t vector_bytes() const { return split_.lanes * int64_t{sizeof(float)}; }
  int64_t kept_bytes() const { return slots_ * vector_bytes(); }
  int64_t scratch_bytes() const { return split_.group * int64_t{sizeof(float)}; }

  bool is_aligned(const Call& call) const {
    size_t offsets = call.output().offset() | last_output(call).offset();
    for (int input = 0; input < call.input_count(); ++input) offsets |= call.input(input).offset();
    return !split_.gpu || offsets % vector_bytes() == 0;
  }

  Split split_;
  Lines lines_;
  Kernel kernel_;
  Kernel regular_;
  int32_t slots_;
};

Run prepare_softmax(const Call& call) {
  const LineKernel kernel(call, float_dtypes | quantized_dtypes,
                          lines_along(call.input(0), axis_of(call)), "softmax");
  return [kernel, beta = real_parameter(call, "beta"), logarithm = call.op() == "log_softmax"](
             const Call& call) { kernel(call, beta, logarithm); };
}

Run prepare_masked_softmax(const Call& call) {
  require_dtype(call.input(0), float_dtypes);
  require_dtype(call.output(), float_dtypes);
  const LineKernel kernel(call, float_dtypes | plugin::dtypes(ASSAY_BOOL),
                          lines_along(call.input(0), axis_of(call)), "masked_softmax");
  return [kernel, axes = MaskAxes(call.input(1), call.input(0)),
          beta = real_parameter(call, "beta")](const Call& call) {
    kernel(call, call.input(1), axes, beta);
  };
}

// Norm in normalize.cl.
struct Norm {
  Format gamma;
  Format beta;
  float epsilon;
  int32_t centred;
  int32_t unit_length;
  int32_t weights;
  int32_t by_position;
};

Run prepare_norm(const Call& call) {
  const Tensor x = call.input(0);
  const int rank = x.rank();
  const bool trailing_axes = call.op() == "layer_norm" || call.op() == "rms_norm";
  const bool unit_length = call.op() == "l2_normalize";
  const Lines lines = trailing_axes
                          ? Lines{x.size(0, axis_of(call)), x.size(axis_of(call), rank), 1}
                      : unit_length ? lines_along(x, axis_of(call))
                                    : Lines{x.dim(0), x.size(1, rank - 1), x.dim(-1)};
  // A weight that is left out is never read, so any input can stand in for it.
  const int beta = call.input_count() - 1;
  const int gamma = std::min(beta, 1);
  const Norm norm{.gamma = format_of(call.input(gamma)),
                  .beta = format_of(call.input(beta)),
                  .epsilon = real_parameter(call, "epsilon"),
                  .centred = !unit_length && call.op() != "rms_norm",
                  .unit_length = unit_length,
                  .weights = call.input_count() - 1,
                  .by_position = trailing_axes};
  return [=, kernel = LineKernel(call, float_dtypes, lines, "normalize")](const Call& call) {
    kernel(call, call.input(gamma), call.input(beta), norm);
  };
}

Run prepare_residual_norm(const Call& call) {
  const Tensor x = call.input(0);
  const Lines lines{x.size(0, axis_of(call)), x.size(axis_of(call), x.rank()), 1};
  const int beta = call.input_count() - 1;
  const int gamma = std::min(beta, 2);
  const Norm norm{.gamma = format_of(call.input(gamma)),
                  .beta = format_of(call.input(beta)),
                  .epsilon = real_parameter(call, "epsilon"),
                  .centred = call.op() == "add_layer_norm",
                  .unit_length = false,
                  .weights = call.input_count() - 2,
                  .by_position = true};
  return [=, kernel = LineKernel(call, float_dtypes, lines, "normalize_sum")](const Call& call) {
    kernel(call, call.input(gamma), call.input(beta), norm, call.input(1), call.output(1),
           format_of(call.input(1)), format_of(call.output(1)));
  };
}

Walk walk_over_channels(const Call& call, const Split& split) {
  const Tensor x = call.input(0);
  return Walk::over_rows(call, split, x.size(0, x.rank() - 1), x.dim(-1));
}

Run prepare_batch_norm(const Call& call) {
  const Split split = split_for_norm(call, float_dtypes);
  return [walk = walk_over_channels(call, split), kernel = norm_kernel(call, split, "batch_norm"),
          epsilon = real_parameter(call, "epsilon")](const Call& call) {
    const auto format = [&](int input) { return format_of(call.input(input)); };
    walk(kernel, call, call.input(0), call.input(1), call.input(2), call.input(3), call.input(4),
         call.output(), format(0), format(1), format(2), format(3), format(4),
         format_of(call.output()), epsilon);
  };
}

Run prepare_lrn(const Call& call) {
  const Split split = split_for_norm(call, float_dtypes);
  const int64_t size = call.integer("size");
  return
      [size, walk = walk_over_channels(call, split), kernel = norm_kernel(call, split, "lrn"),
       alpha = static_cast<float>(call.real("alpha") / static_cast<double>(size)),
       beta = real_parameter(call, "beta"), bias = real_parameter(call, "bias")](const Call& call) {
        walk(kernel, call, call.input(0), call.output(), format_of(call.input(0)),
             format_of(call.output()), size, alpha, beta, bias);
      };
}

}  // namespace

void add_normalization(plugin::Plugin& plugin) {
  for (const char* op : {"softmax", "log_softmax"}) {
    add_kernel(plugin, op, "teams", real_dtypes, ASSAY_IN_PLACE, prepare_softmax);
  }
  add_kernel(plugin, "masked_softmax", "teams", float_dtypes, 0, prepare_masked_softmax);
  constexpr uint32_t row_traits = ASSAY_IN_PLACE | ASSAY_WITHOUT_WEIGHT;
  for (const char* op : {"layer_norm", "rms_norm"}) {
    add_kernel(plugin, op, "teams", float_dtypes, row_traits, prepare_norm);
  }
  for (const char* op : {"add_layer_norm", "add_rms_norm"}) {
    add_kernel(plugin, op, "teams", float_dtypes, row_traits, prepare_residual_norm);
  }
  for (const char* op : {"instance_norm", "l2_normalize"}) {
    add_kernel(plugin, op, "teams", float_dtypes, ASSAY_IN_PLACE, prepare_norm);
  }
  add_kernel(plugin, "batch_norm", "vectors", float_dtypes, ASSAY_IN_PLACE, prepare_batch_norm);
  add_kernel(plugin, "lrn", "vectors", float_dtypes, 0, prepare_lrn);
}

}  // namespace assay::opencl
