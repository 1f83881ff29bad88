// A oneDNN primitive as a kernel: created in prepare, with its weights reordered there.
#pragma once

#include <optional>

#include "adapter.h"
#include "plan.h"

namespace assay::peers::onednn {

inline constexpr int the_output = -1;  // in place of an input's index

void add_layers(Plugin& plugin);
void add_pooling(Plugin& plugin);
void add_elementwise(Plugin& plugin);

// The tensor, with axes of size 1 in front up to `rank`.
Layout layout_of(const Tensor& tensor, int rank = 1);
// An NHWC tensor, its axes in oneDNN's order.
Layout image_layout(const Tensor& tensor);
// The same shape and dtype, in whatever layout the primitive likes best.
Layout any_layout(const Layout& layout);
Dims pair_of(std::span<const int64_t> values, int64_t offset = 0);

// Ends a primitive with y = scale * y + shift, which is how most of them requantize.
Attributes then_linear(double scale, double shift);

class Primitive {
 public:
  explicit Primitive(const Plan& plan);

  // Gives the primitive a tensor of the call, which starts `offset` bytes into its data.
  void bind(int argument, int input, const Layout& layout, size_t offset = 0);
  // Gives it a copy of constant data, in the layout that it wants.
  void keep(int argument, const Layout& layout, const void* data);

  void run(const Call& call);

 protected:
  // Copies the inputs, or else the output, where the primitive wants another layout.
  void reorder(const Call& call, bool output);

 private:
  struct Binding {
    int input;
    size_t offset;
    dnnl::memory given;
    std::optional<dnnl::memory> reordered;
  };

  Layout wanted(int argument) const;
  void follow(const Call& call);

  dnnl::primitive_desc_base description_;
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<Binding> bindings_;
  Arguments arguments_;
};

// A network keeps its activations in the layout that its convolutions chose, and reorders only
// at its ends. So these reorders are not timed.
struct BlockedPrimitive : Primitive {
  using Primitive::Primitive;
  void load(const Call& call) { reorder(call, false); }
  void store(const Call& call) { reorder(call, true); }
};

// A primitive from the first input to the output.
Primitive mapping(const Plan& plan, const Layout& from, const Layout& to);

void use_threads(const Call& call);

plugin::Description needs(const std::string& op, uint32_t kind);

template <typename Prepare>
void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask, Prepare prepare) {
  add_by_kind(plugin, op, mask, needs, [=](const Call& call) {
    use_threads(call);
    try {
      return prepare(call);
    } catch (const dnnl::error& error) {
      require(error.status != dnnl_unimplemented, "oneDNN has no implementation of this");
      throw;
    }
  });
}

}  // namespace assay::peers::onednn
