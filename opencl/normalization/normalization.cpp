// Softmax and the norms of lines, on any device, and lrn.
#include <algorithm>

#include "opencl/common/lines.h"
#include "opencl/common/mailbox.h"
#include "opencl/common/walk.h"
#include "opencl/kernels.h"
#include "opencl/normalization/held.h"
#include "opencl/normalization/mask_axes.h"
#include "opencl/normalization/norm_operands.h"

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

// Launches NAME_along or NAME_across, whose parameters begin with LINES.
class LineKernel {
 public:
  LineKernel(const Call& call, uint64_t dtypes, const Lines& lines, const std::string& name)
      : split_(split_for_norm(call, dtypes)), lines_(with_teams(call, split_, lines)) {
    const int64_t parts = lines_.parts();
    if (parts > 1) {
      notes_ = Mailbox::of_two_launches(call, lines.outer * lines.inner * parts);
    } else {
      const int64_t local_bytes = limits_of(call).local_bytes;
      const int64_t room = std::min(local_bytes * 7 / 8, local_bytes - scratch_bytes());
      const int64_t steps = divide_up(lines_.vectors(split_), lines_.team);
      const int64_t most_steps = room / (split_.group * vector_bytes());
      slots_ = static_cast<int32_t>(std::min(steps, most_steps) * split_.group);
    }
    const char* const direction = lines.along() ? "_along" : "_across";
    kernel_ = norm_kernel(call, split_, name + direction, kept_bytes() + scratch_bytes());
  }

  template <typename... Arguments>
  void operator()(const Call& call, const Arguments&... arguments) const {
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    if (y.size() == 0) return;
    notes_(kernel_, call, lines_.grid(split_), lines_,
           LocalBytes{static_cast<size_t>(kept_bytes())}, slots_,
           LocalBytes{static_cast<size_t>(scratch_bytes())}, x, y, format_of(x), format_of(y),
           arguments...);
  }

 private:
  int64_t vector_bytes() const { return split_.lanes * int64_t{sizeof(float)}; }
  // A local argument cannot be empty.
  int64_t kept_bytes() const { return std::max(slots_, 1) * vector_bytes(); }
  int64_t scratch_bytes() const { return split_.group * int64_t{sizeof(float)}; }

  Split split_;
  Lines lines_;
  Mailbox notes_;
  Kernel kernel_;
  int32_t slots_ = 0;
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
};

Run prepare_norm(const Call& call) {
  const NormOperands operands(call);
  const Norm norm{.gamma = format_of(call.input(operands.gamma)),
                  .beta = format_of(call.input(operands.beta)),
                  .epsilon = real_parameter(call, "epsilon"),
                  .centred = operands.is_centred,
                  .unit_length = operands.has_unit_length,
                  .weights = operands.weights};
  const char* const name = operands.has_residual ? "normalize_sum" : "normalize";
  return [=, kernel = LineKernel(call, float_dtypes, operands.lines, name)](const Call& call) {
    const Tensor gamma = call.input(operands.gamma);
    const Tensor beta = call.input(operands.beta);
    if (operands.has_residual) {
      kernel(call, gamma, beta, norm, call.input(1), call.output(1), format_of(call.input(1)),
             format_of(call.output(1)));
    } else {
      kernel(call, gamma, beta, norm);
    }
  };
}

Run prepare_lrn(const Call& call) {
  const Split split = split_for_norm(call, float_dtypes);
  const int64_t size = call.integer("size");
  const Tensor x = call.input(0);
  const Walk walk = Walk::over_rows(call, split, x.size(0, x.rank() - 1), x.dim(-1));
  return
      [size, walk, kernel = norm_kernel(call, split, "lrn"),
       alpha = static_cast<float>(call.real("alpha") / static_cast<double>(size)),
       beta = real_parameter(call, "beta"), bias = real_parameter(call, "bias")](const Call& call) {
        walk(kernel, call, call.input(0), call.output(), format_of(call.input(0)),
             format_of(call.output()), call.input(0).size(), size, alpha, beta, bias);
      };
}

}  // namespace

void add_normalization(plugin::Plugin& plugin) {
  for (const char* op : {"softmax", "log_softmax"}) {
    add_kernel(plugin, op, "teams", real_dtypes, ASSAY_IN_PLACE, prepare_softmax);
  }
  add_kernel(plugin, "masked_softmax", "teams", float_dtypes, 0, prepare_masked_softmax);
  constexpr uint32_t row_traits = ASSAY_IN_PLACE | ASSAY_WITHOUT_WEIGHT;
  for (const char* op : {"layer_norm", "rms_norm", "add_layer_norm", "add_rms_norm"}) {
    add_kernel(plugin, op, "teams", float_dtypes, row_traits, prepare_norm);
  }
  add_kernel(plugin, "l2_normalize", "teams", float_dtypes, ASSAY_IN_PLACE, prepare_norm);
  add_kernel(plugin, "lrn", "vectors", float_dtypes, 0, prepare_lrn);
  add_held_norms(plugin);
}

}  // namespace assay::opencl
