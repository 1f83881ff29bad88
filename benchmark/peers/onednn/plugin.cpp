#include "primitive.h"

// From <omp.h>, which belongs to the compiler and so is missing under clang-tidy.
extern "C" void omp_set_num_threads(int threads);

namespace assay::peers::onednn {
namespace {

constexpr Declaration contracts[] = {
    {"log", f32, "domain=1.2e-38,inf abs=5e-6"},
    {"log_softmax", f32, "abs=6e-6"},
    {"softplus", f32, "abs=9e-6"},
    {"gelu", f32, "ulp=12"},
};

Type stored_type(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case ASSAY_F32:
      return Type::f32;
    case ASSAY_S32:
      return Type::s32;
    case ASSAY_BOOL:
    case ASSAY_QASYMM8:
      return Type::u8;
    case ASSAY_QASYMM8_SIGNED:
    case ASSAY_QSYMM8:
      return Type::s8;
    default:
      throw plugin::Unsupported("a tensor's dtype");
  }
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

void use_threads(const Call& call) { omp_set_num_threads(std::max(1, call.threads())); }

plugin::Description needs(const std::string& op, uint32_t kind) {
  // These compare in a way that mistakes a NaN, or start from a finite extreme.
  const bool finite_only =
      kind == f32 &&
      is_one_of(op, {"clamp", "relu", "leaky_relu", "prelu", "exp", "min", "greater", "max",
                     "max_pool2d", "reduce_min", "reduce_max", "softmax", "log_softmax",
                     "fully_connected", "conv2d", "depthwise_conv2d", "conv2d_transpose"});
  return {.traits = finite_only ? uint32_t{ASSAY_FINITE_ONLY} : 0,
          .contract = contract_among(contracts, op, kind)};
}

Layout layout_of(const Tensor& tensor, int rank) {
  Dims shape(std::max(0, rank - tensor.rank()), 1);
  shape.insert(shape.end(), tensor.shape().begin(), tensor.shape().end());
  return {shape, stored_type(tensor), Dims{}};  // no strides: dense
}

Layout image_layout(const Tensor& tensor) {
  return {{tensor.dim(0), tensor.dim(3), tensor.dim(1), tensor.dim(2)},
          stored_type(tensor),
          dnnl::memory::format_tag::nhwc};
}

Layout any_layout(const Layout& layout) {
  return {layout.get_dims(), layout.get_data_type(), dnnl::memory::format_tag::any};
}

Dims pair_of(std::span<const int64_t> values, int64_t offset) {
  return {values[0] + offset, values[1] + offset};
}

Attributes then_linear(double scale, double shift) {
  Attributes attributes;
  if (scale != 1 || shift != 0) attributes.then(Algorithm::eltwise_linear, scale, shift);
  return attributes;
}

Primitive::Primitive(const Plan& plan)
    : description_(plan.description),
      primitive_(description_.get()),
      stream_(engine()),
      arguments_(plan.arguments) {}

Layout Primitive::wanted(int argument) const {
  return description_.query_md(dnnl::query::exec_arg_md, argument);
}

void Primitive::bind(int argument, int input, const Layout& layout, size_t offset) {
  Binding binding{input, offset, dnnl::memory(layout, engine(), DNNL_MEMORY_NONE)};
  if (wanted(argument) != layout) binding.reordered.emplace(wanted(argument), engine());
  arguments_[argument] = binding.reordered.value_or(binding.given);
  bindings_.push_back(binding);
}

void Primitive::keep(int argument, const Layout& layout, const void* data) {
  dnnl::memory given(layout, engine(), const_cast<void*>(data));
  dnnl::memory kept(wanted(argument).is_zero() ? layout : wanted(argument), engine());
  dnnl::reorder(given, kept).execute(stream_, given, kept);
  stream_.wait();
  arguments_[argument] = kept;
}

void Primitive::follow(const Call& call) {
  for (Binding& binding : bindings_) {
    const Tensor tensor = binding.input == the_output ? call.output() : call.input(binding.input);
    binding.given.set_data_handle(tensor.data<char>() + binding.offset);
  }
}

void Primitive::run(const Call& call) {
  follow(call);
  primitive_.execute(stream_, arguments_);
  stream_.wait();
}

void Primitive::reorder(const Call& call, bool output) {
  follow(call);
  for (Binding& binding : bindings_) {
    if (!binding.reordered || (binding.input == the_output) != output) continue;
    dnnl::memory& from = output ? *binding.reordered : binding.given;
    dnnl::memory& to = output ? binding.given : *binding.reordered;
    dnnl::reorder(from, to).execute(stream_, from, to);
  }
  stream_.wait();
}

Primitive mapping(const Plan& plan, const Layout& from, const Layout& to) {
  Primitive primitive(plan);
  primitive.bind(DNNL_ARG_SRC, 0, from);
  primitive.bind(DNNL_ARG_DST, the_output, to);
  return primitive;
}

}  // namespace assay::peers::onednn

const AssayPlugin* assay_plugin() {
  using namespace assay::peers::onednn;
  static assay::plugin::Plugin plugin(PEER_NAME);
  static const AssayPlugin* const described = [] {
    add_layers(plugin);
    add_pooling(plugin);
    add_elementwise(plugin);
    return plugin.get();
  }();
  return described;
}
