#include "tests/fast_paths/tensors/kernels.h"

#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {

void add_pair(Kernels& kernels, assay::plugin::Description description, Domain domain, Body body) {
  const std::string what = description.name;
  for (const bool faulty : {true, false}) {
    description.name = (faulty ? "faulty." : "twin.") + what;
    kernels.add_mixed(description, [=](const Call& prepared) -> Run {
      domain(prepared);
      // Of several outputs, the last is a count that is always written, or is as empty as the rest.
      const bool is_empty = prepared.output(prepared.output_count() - 1).size() == 0;
      return [=](const Call& call) {
        if (!is_empty) body(call, faulty);
      };
    });
  }
}

void add_kernels(Kernels& kernels) {
  for (const auto add :
       {add_conversions, add_detection, add_elementwise, add_movement, add_normalization,
        add_padding, add_reductions, add_resizing, add_selection}) {
    add(kernels);
  }
}

}  // namespace score::tensors
