#include "opencl/normalization/held.h"

#include <algorithm>

#include "opencl/common/held.h"
#include "opencl/common/lines.h"
#include "opencl/normalization/mask_axes.h"
#include "opencl/normalization/norm_operands.h"

namespace assay::opencl {
namespace {

Define storage(const std::string& name, const Tensor& tensor) {
  return {name + "_STORAGE", storage_of(tensor.dtype())};
}

int32_t widest_bytes(const Call& call) {
  int32_t bytes = 0;
  for (int i = 0; i < call.input_count(); ++i) bytes = std::max(bytes, bytes_of(call.input(i)));
  for (int i = 0; i < call.output_count(); ++i) bytes = std::max(bytes, bytes_of(call.output(i)));
  return bytes;
}

HeldRows hold(const Call& call, const Lines& lines, const Program& program,
              const std::string& name) {
  require_dtype(call.input(0), float_dtypes);
  for (int i = 0; i < call.output_count(); ++i) require_dtype(call.output(i), float_dtypes);
  require(lines.along(), "the axis is not the last");
  return {call, lines.outer, lines.length, widest_bytes(call), program, name};
}

HeldRows hold_for_softmax(const Call& call) {
  const Program program = {"normalization/held_softmax.cl",
                           {{"LOGARITHM", call.op() == "log_softmax"},
                            {"MASKED", call.input_count() > 1},
                            storage("X", call.input(0)),
                            storage("MASK", call.input(call.input_count() - 1)),
                            storage("Y", call.output())}};
  return hold(call, lines_along(call.input(0), axis_of(call)), program, "softmax_held");
}

Run prepare_softmax(const Call& call) {
  const float beta = real_parameter(call, "beta");
  require(beta > 0x1p-64F && beta < 0x1p64F, "beta is not a positive number of moderate size");
  return [beta, rows = hold_for_softmax(call)](const Call& call) {
    rows(call, call.input(0), call.output(), beta);
  };
}

Run prepare_masked_softmax(const Call& call) {
  require_dtype(call.input(1), float_dtypes | plugin::dtypes(ASSAY_BOOL));
  const MaskAxes axes(call.input(1), call.input(0));
  require(axes.strides[0] == 1, "the mask does not vary along a row");
  return
      [axes, beta = real_parameter(call, "beta"), rows = hold_for_softmax(call)](const Call& call) {
        rows(call, call.input(0), call.output(), beta, call.input(1), axes);
      };
}

Run prepare_norm(const Call& call) {
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), float_dtypes);
  const NormOperands operands(call);
  // Without a residual, x and y stand in for it and for the sum.
  const int last = int{operands.has_residual};
  const Program program = {"normalization/held_norm.cl",
                           {{"CENTRED", operands.is_centred},
                            {"UNIT_LENGTH", operands.has_unit_length},
                            {"WEIGHTS", operands.weights},
                            {"RESIDUAL", operands.has_residual},
                            storage("X", call.input(0)),
                            storage("RESIDUAL", call.input(last)),
                            storage("GAMMA", call.input(operands.gamma)),
                            storage("BETA", call.input(operands.beta)),
                            storage("Y", call.output()),
                            storage("SUM", call.output(last))}};
  return [=, rows = hold(call, operands.lines, program, "normalize_held"),
          epsilon = real_parameter(call, "epsilon")](const Call& call) {
    rows(call, call.input(0), call.input(last), call.input(operands.gamma),
         call.input(operands.beta), call.output(), call.output(last), epsilon);
  };
}

}  // namespace

void add_held_norms(plugin::Plugin& plugin) {
  for (const char* op : {"softmax", "log_softmax"})
    add_held_kernel(plugin, op, ASSAY_IN_PLACE, prepare_softmax);
  add_held_kernel(plugin, "masked_softmax", 0, prepare_masked_softmax);
  for (const char* op : {"layer_norm", "rms_norm", "add_layer_norm", "add_rms_norm"}) {
    add_held_kernel(plugin, op, ASSAY_IN_PLACE | ASSAY_WITHOUT_WEIGHT, prepare_norm);
  }
  add_held_kernel(plugin, "l2_normalize", ASSAY_IN_PLACE, prepare_norm);
}

}  // namespace assay::opencl
