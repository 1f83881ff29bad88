#include "framework/backend/python_plugin.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "framework/backend/installation.h"
#include "framework/case/default_param.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

using Json = nlohmann::json;

Json names_of(DTypeSet dtypes) {
  Json names = Json::array();
  for (const DType dtype : dtypes) names.push_back(name_of(dtype));
  return names;
}

// The name that NumPy and PyTorch have for what the dtype is stored as.
std::string storage_of(const DTypeInfo& info) {
  if (info.block_elements > 1) return "uint8";
  if (info.kind == DTypeKind::boolean) return "bool";
  if (info.kind != DTypeKind::quantized) return std::string(info.numpy_name);
  return fmt::format("{}int{}", info.range.min < 0 ? "" : "u", 8 * info.block_bytes);
}

Json dtype_json(DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  return {{"name", info.name},
          {"storage", storage_of(info)},
          {"block_elements", info.block_elements},
          {"block_bytes", info.block_bytes},
          {"is_float", info.kind == DTypeKind::floating},
          {"is_plain", (float_dtypes + integer_dtypes + DTypeSet{DType::boolean}).contains(dtype)}};
}

const char* python_type_of(const Param& param) {
  switch (param.kind) {
    case Param::Kind::integer:
      return "int";
    case Param::Kind::real:
      return "float";
    case Param::Kind::flag:
      return "bool";
    default:
      return "str";
  }
}

Json op_json(const Op& op) {
  Json json = {{"dtypes", names_of(op.dtypes)}, {"params", Json::array()}};
  for (const Input& input : op.inputs) {
    json["inputs"].push_back({{"name", input.name},
                              {"optional", input.optional},
                              {"repeats", input.repeats},
                              {"constant", input.constant},
                              {"is_usual_weight", input.is_usual_weight},
                              {"other_dtypes", names_of(input.other_dtypes)}});
  }
  for (const Output& output : op.outputs) {
    json["outputs"].push_back({{"name", output.name}, {"counted", output.counted}});
  }
  for (const Param& param : op.params) {
    json["params"].push_back(
        {{"name", param.name}, {"type", python_type_of(param)}, {"is_list", param.length != 1}});
  }
  return json;
}

// For python/assay/_worker/catalogue.py.
std::string catalogue_json(const Catalogue& catalogue) {
  Json json;
  for (const DType dtype : all_dtypes) json["dtypes"].push_back(dtype_json(dtype));
  for (const Op& op : catalogue.ops()) json["ops"][op.name] = op_json(op);
  return json.dump();
}

// What the case's line would resolve to without those parameters and without out=.
std::optional<Signature> without_unread(const Case& test_case, const KernelInfo& kernel) {
  const Op& op = *test_case.op;
  Signature plain{.inputs = test_case.signature.inputs, .params = test_case.signature.params};
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param& param = op.params[i];
    const bool is_unread = std::ranges::count(kernel.unread_params, param.name) > 0;
    if (is_unread && param.fallback) plain.params.values[i] = default_value(param);
  }
  try {
    op.resolve(plain);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace

std::string python_interpreter(const BackendOptions& options) {
  if (!options.python.empty()) return options.python;
  return environment_setting("ASSAY_PYTHON", "python3");
}

protocol::LoadPlugin python_load_request(const Backend& backend, const BackendOptions& options,
                                         const Catalogue& catalogue) {
  // A link keeps its own name, which is the backend's.
  protocol::LoadPlugin request{.plugin = {.path = std::filesystem::absolute(backend.plugin),
                                          .sent = backend.machine.has_launcher(),
                                          .contents = read_file(backend.plugin)},
                               .catalogue = catalogue_json(catalogue)};
  // A rerun names the device of each result.
  const std::string device = options.device == backend.host.name ? "cpu" : options.device;
  request.settings = {"ASSAY_DEVICE=" + device};
  for (const char* variable : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
    if (!environment_setting(variable, "").empty()) continue;
    request.settings.push_back(fmt::format("{}={}", variable, options.threads));
  }
  return request;
}

std::optional<std::string> unseen_setting(const Case& test_case, const KernelInfo& kernel) {
  const bool outputs_may_differ =
      kernel.declines_other_outputs && std::ranges::count(test_case.stated, true) > 0;
  if (kernel.unread_params.empty() && !outputs_may_differ) return std::nullopt;

  const Op& op = *test_case.op;
  const Signature& signature = test_case.signature;
  const std::optional<Signature> plain = without_unread(test_case, kernel);
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param& param = op.params[i];
    if (std::ranges::count(kernel.unread_params, param.name) == 0 || !param.fallback) continue;
    const ParamValue usual = plain ? plain->params.values[i] : default_value(param);
    if (usual == signature.params.values[i]) continue;
    return fmt::format("the case sets {}, for which the function has no argument", param.name);
  }
  for (size_t i = 0; outputs_may_differ && plain && i < op.outputs.size(); ++i) {
    const DType dtype = signature.outputs[i].dtype;
    if (op.outputs[i].stated || dtype == plain->outputs[i].dtype) continue;
    return fmt::format("output {} is {}, which its operands= does not name", op.outputs[i].name,
                       name_of(dtype));
  }
  return std::nullopt;
}

}  // namespace assay
