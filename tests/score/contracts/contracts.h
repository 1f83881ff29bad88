// Kernels that score the words of a contract.
#pragma once

#include "tests/score/score.h"

namespace score::contracts {

struct Declaration {
  std::string name;
  std::string op;
  uint32_t dtypes;
  std::string contract;
};

class DeclaredKernels {
 public:
  explicit DeclaredKernels(assay::plugin::Plugin& plugin) : kernels_(plugin) {}

  // Adds "correct.NAME.OP", and "undeclared.NAME.OP": the same code with no contract.
  void correct(const Declaration& declaration, const Prepare& prepare);
  void correct(const Declaration& declaration, const Run& run);
  // The name starts with the kind of fault, which planted_past_contracts.py knows.
  void faulty(const Declaration& declaration, const Prepare& prepare);
  void faulty(const Declaration& declaration, const Run& run);

 private:
  Kernels kernels_;
};

template <typename Options>
Run with(void (*kernel)(const Call&, const Options&), const Options& options) {
  return [=](const Call& call) { kernel(call, options); };
}

void add_approximations(DeclaredKernels& kernels);
void add_attention(DeclaredKernels& kernels);
void add_domains(DeclaredKernels& kernels);
void add_gates(DeclaredKernels& kernels);
void add_norms(DeclaredKernels& kernels);
void add_products(DeclaredKernels& kernels);
void add_reductions(DeclaredKernels& kernels);
void add_softmax(DeclaredKernels& kernels);
void add_winograd(DeclaredKernels& kernels);

}  // namespace score::contracts
