#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/layer_families.h"

namespace assay {
namespace {

const std::string any_fill = "gated_activation {dtype}:{n} {dtype}:{n} activation={activation}";
const std::string usual_line = any_fill + " fill=uniform";

// A kernel may have just one of them.
Dataset activations() {
  return axis("activation", {"silu", "gelu", "gelu_tanh", "relu", "sigmoid"}) * floats();
}

Dataset clamped_forms() {
  return floats() *
         axis("activation", {"silu alpha=1.702 limit=7 shift=1", "silu alpha=0.4", "silu limit=0.6",
                             "gelu limit=10 shift=-0.3", "relu limit=2", "sigmoid shift=1"});
}

void smoke(Suite& suite) { suite.add(usual_line, activations() * axis("n", {"3x37"})); }

void precommit(Suite& suite) {
  suite.add(usual_line, activations() * (tail_lengths(16) + axis("n", {1025, 4099})));
  suite.add(usual_line, activations() * axis("n", {"scalar", "0x3", "2x3x5x7"}));
  suite.add(usual_line, axis("activation", {"silu"}) * floats() * axis("n", {65539}));
  suite.add(usual_line + " out=f32", activations() * axis("n", {67}));
  suite.add(any_fill, (activations() + clamped_forms()) * axis("n", {"7x149"}));
  // A tail may have code of its own, so it meets every kind of value too.
  suite.add(any_fill + " fill={fill}",
            activations() * axis("n", {7, 31}) * fills({"wide", "special", "extremes"}));
  // Where exp runs out of range, on both sides of a limit, and infinities beside zeros.
  suite.add(
      "gated_activation {dtype}:15=-105,-88.8,-17,-7.5,-0,6.5,7,7.5,89,inf,-inf,nan,3,-3,0 "
      "{dtype}:15=9000,-3,8,-8,inf,7.5,-7,-1,2,0,2,1,nan,inf,5 activation={activation}",
      activations() + clamped_forms());
}

void nightly(Suite& suite) {
  suite.add(any_fill + " fill=wide", (activations() + clamped_forms()) * every_residue("n"));
  suite.add(any_fill + " fill=sweep", activations() * axis("n", {"9x14336"}));
}

}  // namespace

Family gated_family() { return {"gated", smoke, precommit, nightly}; }

}  // namespace assay
