#include "validation/dump.h"

#include <filesystem>

#include "framework/results/results.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "framework/tensor/npy.h"
#include "validation/expectation.h"

namespace assay {
namespace {

std::string as_file_name(const std::string& text) {
  constexpr size_t longest = 64;
  return as_identifier(text.substr(0, longest));
}

}  // namespace

std::string dump_failure(const std::string& folder, const Case& fitted, uint64_t seed,
                         const Verdict& verdict, const Result& result) {
  const std::string path =
      fmt::format("{}/{}-{}-{:08x}", folder, as_file_name(result.backend),
                  as_file_name(result.kernel), stable_hash(identity(result)) >> 32);
  const auto save = [&](std::string_view role, const std::string& name, const Tensor& tensor) {
    replace_file(fmt::format("{}/{}_{}.npy", path, role, as_file_name(name)), npy_contents(tensor));
  };
  const Evidence none;
  const Evidence& evidence = verdict.evidence ? *verdict.evidence : none;
  Expectation expectation = evidence.turn_inputs.empty()
                                ? Expectation(fitted, evidence.contract, seed, evidence.draw)
                                : Expectation(fitted, evidence.contract, evidence.turn_inputs);
  try {
    std::filesystem::create_directories(path);
    replace_file(path + "/case.txt", result.case_line + "\n" + result.message + "\n");
    for (size_t i = 0; i < expectation.inputs().size(); ++i) {
      save("input", input_name(*fitted.op, i), expectation.inputs()[i]);
    }
    if (!evidence.actual.empty()) {
      const std::vector<Tensor> expected = expectation.true_outputs(evidence.actual);
      for (size_t i = 0; i < expected.size(); ++i) {
        save("expected", fitted.op->outputs[i].name, expected[i]);
        save("actual", fitted.op->outputs[i].name, evidence.actual[i]);
      }
    }
  } catch (const std::runtime_error& error) {
    return std::string("its tensors were not saved: ") + error.what();
  }
  return "its tensors are in " + path;
}

}  // namespace assay
