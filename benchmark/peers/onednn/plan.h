// What a oneDNN primitive is created from.
#pragma once

#include <dnnl.hpp>

namespace assay::peers::onednn {

using Algorithm = dnnl::algorithm;
using Dims = dnnl::memory::dims;
using Layout = dnnl::memory::desc;
using Type = dnnl::memory::data_type;
using Arguments = std::unordered_map<int, dnnl::memory>;

inline constexpr auto inference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine();

// A primitive's attributes, and the arguments that carry their values.
struct Attributes {
  dnnl::primitive_attr attr;
  Arguments arguments;

  // Ends the primitive with one elementwise step.
  void then(Algorithm algorithm, double alpha, double beta) {
    dnnl::post_ops steps;
    steps.append_eltwise(algorithm, static_cast<float>(alpha), static_cast<float>(beta));
    attr.set_post_ops(steps);
  }

  // `mask` has the argument's axes that the scales run along.
  void scale(int argument, int mask, const std::vector<float>& scales) {
    attr.set_scales_mask(argument, mask);
    carry(DNNL_ARG_ATTR_SCALES | argument, scales, Type::f32);
  }

  void zero_point(int argument, int32_t value) {
    attr.set_zero_points_mask(argument, 0);
    carry(DNNL_ARG_ATTR_ZERO_POINTS | argument, std::vector{value}, Type::s32);
  }

  template <typename T>
  void carry(int argument, const std::vector<T>& values, Type type) {
    const dnnl::memory memory(Layout({std::ssize(values)}, type, Dims{}), engine());
    std::copy(values.begin(), values.end(), static_cast<T*>(memory.get_data_handle()));
    arguments[argument] = memory;
  }
};

struct Plan {
  dnnl::primitive_desc_base description;
  Arguments arguments = {};
};

template <typename Kind, typename... Rest>
Plan plan(const Attributes& attributes, Rest... rest) {
  return {typename Kind::primitive_desc(engine(), rest..., attributes.attr), attributes.arguments};
}

}  // namespace assay::peers::onednn
