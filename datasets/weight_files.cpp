#include "datasets/weight_files.h"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "framework/case/case_line.h"
#include "framework/case/phases.h"
#include "framework/case/values_in_file.h"
#include "framework/support/files.h"
#include "framework/tensor/npy.h"

namespace assay {

void save_weights(std::span<Case> layers, const std::string& cases_path) {
  const std::filesystem::path beside = cases_path;
  std::map<std::string, std::string> saved;  // from a tensor to its file's name
  for (Case& layer : layers) {
    const std::string_view name = std::string_view(layer.name).substr(phase_of(layer.name).size());
    for (size_t input = 0; input < layer.values.size(); ++input) {
      Values& values = layer.values[input];
      if (values.tensor || !is_given(values)) continue;
      const TensorType& type = layer.signature.inputs[input];
      const auto [file, is_new] = saved.try_emplace(
          type_text(type) + values.file,
          fmt::format("{}.{}.{}.npy", beside.stem().string(), name, input_name(*layer.op, input)));
      if (is_new) {
        replace_file(beside.parent_path() / file->second, npy_contents(read_given(values, type)));
      }
      values.file = file->second;
    }
  }
}

}  // namespace assay
