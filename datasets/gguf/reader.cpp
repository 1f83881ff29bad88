#include "datasets/gguf/reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "datasets/cases_file.h"
#include "datasets/gguf/layers.h"
#include "datasets/gguf/split_files.h"
#include "datasets/import_summary.h"
#include "framework/case/phases.h"
#include "framework/case/quoting.h"
#include "framework/case/values_in_file.h"
#include "framework/support/text.h"

namespace assay::gguf {
namespace {

std::optional<int64_t> given_size(const ReadOptions& options, const std::string& name) {
  const auto found = options.dims.find(name);
  if (found == options.dims.end()) return std::nullopt;
  return found->second;
}

DType activations_of(const ReadOptions& options) {
  if (options.retype.empty()) return DType::f32;
  const DType dtype = parse_dtype(options.retype);
  if (!is_float(dtype)) refuse("--as {}: a GGUF model's activations are floats", options.retype);
  return dtype;
}

void require_weights(const Header& header) {
  for (const auto& [name, tensor] : header.tensors) {
    const uint64_t size = std::filesystem::file_size(tensor.file);
    const uint64_t end = tensor.offset + tensor.byte_size();
    if (end <= size) continue;
    refuse(
        "the file is cut off, and too short for --weights: the tensor '{}' ends at byte {}, but "
        "{} has {}",
        excerpt(name), end, tensor.file, size);
  }
}

// As a case line gives them. Those that the op takes in another dtype are few, and spelt out.
std::string own_values(const Operand& operand) {
  const StoredTensor& stored = *operand.stored;
  const Values place = values_in_file(stored.file, stored.offset);
  if (stored.format->dtype == operand.dtype) return quoted_if_needed(place.file);
  const Tensor original = read_given(place, {*stored.format->dtype, stored.shape});
  Tensor converted({operand.dtype, operand.shape});
  for (int64_t index = 0; index < original.size(); ++index) {
    converted.set_real(index, original.real(index));
  }
  return values_text(converted);
}

void give_own_values(std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    for (Operand& input : layer.inputs) {
      if (input.stored != nullptr && input.stored->format->dtype) input.values = own_values(input);
    }
  }
}

// Null if assay has every one.
const Format* lacking_format(const Layer& layer) {
  for (const Operand& input : layer.inputs) {
    if (input.stored != nullptr && !input.stored->format->dtype) return input.stored->format;
  }
  return nullptr;
}

// "blk.*.attn_q.weight", as text that is safe to print.
std::string kind_of_tensor(const std::string& name) {
  static const RE2 block_number(R"(\.\d+\.)", RE2::Latin1);
  std::string kind = name;
  RE2::GlobalReplace(&kind, block_number, ".*.");
  return excerpt(kind);
}

class Importer {
 public:
  Importer(std::string path, const ReadOptions& options, CaseList& into)
      : path_(std::move(path)), options_(options), into_(into) {}

  void add_step(const Header& header, const Step& step) {
    Network network = network_of(header, step, activations_of(options_));
    phase_ = step.phase;
    if (options_.weights) give_own_values(network.layers);
    std::vector<Layer> expressible;
    for (Layer& layer : network.layers) {
      if (const Format* format = lacking_format(layer)) {
        leave_out(layer, fmt::format("assay lacks the format {}", format->name));
      } else {
        expressible.push_back(std::move(layer));
      }
    }
    for (const Layer& layer : distinct(std::move(expressible))) add_layer(layer);

    for (const std::string& name : network.unaccounted) {
      // As much as it would be in a product with every token.
      const auto elements = static_cast<double>(element_count(header.tensors.at(name).shape));
      tally({.source = source_of(std::string(phase_) + kind_of_tensor(name)),
             .op = kind_of_tensor(name),
             .reason = "no layer accounts for this tensor",
             .work = 2 * elements * static_cast<double>(step.tokens)});
    }
    for (const auto& [name, reason] : network.idle) {
      tally({.source = path_,
             .op = kind_of_tensor(name),
             .reason = std::string(reason),
             .works = false});
    }
  }

 private:
  // The file is what precedes the last colon.
  std::string source_of(std::string name) const {
    std::ranges::replace(name, ':', '?');
    return path_ + ":" + name;
  }

  Case parse(const Layer& layer, uint64_t max_memory) const {
    return *parse_case(layer.line(), {.catalogue = options_.catalogue, .max_memory = max_memory});
  }

  void add_layer(const Layer& layer) {
    try {
      Case& added = into_.cases.emplace_back(parse(layer, options_.max_memory));
      added.name = layer.name;
      added.count = layer.count;
      added.source = source_of(layer.name);
      into_.model_nodes += layer.count;
    } catch (const InputError& error) {
      leave_out(layer, error.what());
    }
    check_case_count(into_.cases.size());
  }

  // Empty if no case could express it, whatever its size.
  std::optional<double> work_in(const Layer& layer) const {
    constexpr uint64_t any_memory = uint64_t{1} << 56;
    try {
      return static_cast<double>(layer.count) * work_of(parse(layer, any_memory));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  void leave_out(const Layer& layer, std::string reason) {
    tally({.source = source_of(layer.name),
           .op = layer.op,
           .reason = std::move(reason),
           .count = layer.count,
           .work = work_in(layer)});
  }

  void tally(Unmapped nodes) {
    into_.model_nodes += nodes.count;
    if (nodes.works && !phase_.empty()) {
      nodes.reason = fmt::format("in {}, {}", phase_name(phase_), nodes.reason);
    }
    const auto [known, is_new] =
        unmapped_.try_emplace({nodes.op, nodes.reason}, into_.unmapped.size());
    if (is_new) return into_.unmapped.push_back(std::move(nodes));
    Unmapped& kind = into_.unmapped[known->second];
    kind.count += nodes.count;
    kind.work = kind.work && nodes.work ? std::optional(*kind.work + *nodes.work) : std::nullopt;
  }

  std::string path_;
  const ReadOptions& options_;
  CaseList& into_;
  std::string_view phase_;
  std::map<std::pair<std::string, std::string>, size_t> unmapped_;  // by the op and the reason
};

}  // namespace

bool is_model(const std::string& path) {
  return lower_case(path).ends_with(".gguf") || has_magic(path);
}

void read_model(const std::string& path, const ReadOptions& options, CaseList& into) {
  into.dimension_names.insert({"tokens", "context"});
  into.has_gguf_model = true;
  with_context(path, [&] {
    const Header header = read_all_parts(path);
    const std::vector<Step> steps =
        steps_of(header, given_size(options, "tokens"), given_size(options, "context"));
    if (options.weights) require_weights(header);
    Importer importer(path, options, into);
    for (const Step& step : steps) importer.add_step(header, step);
  });
}

}  // namespace assay::gguf
