#include "datasets/case_selection.h"

#include <set>
#include <unordered_map>

#include "datasets/case_filter.h"
#include "datasets/cases_file.h"
#include "datasets/fills.h"
#include "datasets/generation/generated_cases.h"
#include "datasets/layers/drawn_layers.h"
#include "framework/case/phases.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Gathers the cases of the wanted ops and dtypes, each under its fills.
class Collector {
 public:
  Collector(const CaseSelection& selection, const Catalogue& catalogue, Fills fills)
      : context_{.catalogue = catalogue, .max_memory = selection.max_memory}, fills_(fills) {
    const std::vector<std::string> names = catalogue.names();
    require_matches("op", selection.ops, names);
    for (const std::string& name : names) {
      if (matches_any(selection.ops, name)) {
        wanted_ops_.push_back(&catalogue.at(name));
      } else {
        unwanted_ops_.insert(name);
      }
    }
    dtypes_ = selection.wanted_dtypes();
  }

  void add(Case test_case) {
    for (Case& filled : expand(std::move(test_case))) cases_.push_back(std::move(filled));
    check_case_count(cases_.size());
  }

  void add_line(const std::string& line) { add(parse(line, "--case")); }

  // A case that is there already only adds to the count of a model's layer, in the same phase.
  void add_suite(const NamedSuite& named) {
    Suite suite;
    named.build(suite);
    for (const std::string& line : suite.lines()) {
      if (line.empty() || unwanted_ops_.contains(line.substr(0, line.find(' ')))) continue;
      for (Case& filled : expand(parse(line, "the suite " + named.name))) {
        const std::string phase(phase_of(filled.name));
        const uint64_t hash = case_hash(phase + canonical_line(filled), filled.seed);
        const auto [known, is_new] = suite_cases_.try_emplace(hash, cases_.size());
        if (is_new) {
          cases_.push_back(std::move(filled));
        } else if (!filled.name.empty()) {
          cases_[known->second].count += filled.count;
        }
      }
    }
  }

  void add_generated(const Generation& generation, Purpose purpose, const Tailoring& tailoring) {
    if (generation.count == 0) return;
    if (purpose == Purpose::checking) {
      add_drawn(generated_cases(wanted_ops_, dtypes_, context_.catalogue, generation));
    }
    if (tailoring.cases) add_drawn(tailoring.cases(cases_, purpose));
  }

  // A case that the selection leaves out is replaced by another.
  void add_layers(const CaseSelection& selection, const CaseFilter& filter,
                  const Tailoring& tailoring) {
    const bool names_kernels = static_cast<bool>(tailoring.is_offered);
    std::vector<const Op*> ops = wanted_ops_;
    if (names_kernels)
      std::erase_if(ops, [&](const Op* op) { return !tailoring.ops.contains(op->name); });
    const bool names_dtypes = names_kernels || !selection.dtypes.empty();
    LayerDraw draw({.ops = ops,
                    .dtypes = names_dtypes ? dtypes_ : usual_layer_dtypes,
                    .names_ops = names_kernels || !selection.ops.empty()},
                   context_.catalogue, selection.generation.seed);
    constexpr int most_misses_in_a_row = 20'000;
    std::set<std::string> lines;
    for (int misses = 0; std::ssize(lines) < selection.drawn; ++misses) {
      if (misses == most_misses_in_a_row) {
        refuse("--draw {}: only {} different cases were found that match the selection",
               selection.drawn, lines.size());
      }
      std::optional<Case> layer = draw.next();
      if (!layer || is_too_large(*layer)) continue;
      if (names_kernels && !tailoring.is_offered(*layer)) continue;
      std::vector<Case> filled = expand(std::move(*layer));
      if (filled.empty() || !filter.accepts(filled.front())) continue;
      if (!lines.insert(canonical_line(filled.front())).second) continue;
      std::ranges::move(filled, std::back_inserter(cases_));
      check_case_count(cases_.size());
      misses = 0;
    }
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  // A case that is there already only gains the kernels that it is made for.
  void add_drawn(std::vector<Case> drawn) {
    for (Case& test_case : drawn) {
      if (is_too_large(test_case) || !has_wanted_dtype(test_case)) continue;
      const uint64_t hash = case_hash(canonical_line(test_case), test_case.seed);
      const auto [known, is_new] = suite_cases_.try_emplace(hash, cases_.size());
      if (is_new) {
        cases_.push_back(std::move(test_case));
      } else if (std::vector<std::string>& kernels = cases_[known->second].made_for;
                 !kernels.empty()) {
        kernels.insert(kernels.end(), test_case.made_for.begin(), test_case.made_for.end());
      }
    }
  }

  bool is_too_large(const Case& test_case) const {
    return tensor_bytes(test_case.signature) > static_cast<double>(context_.max_memory);
  }

  Case parse(const std::string& line, const std::string& where) const {
    try {
      std::optional<Case> parsed = parse_case(line, context_);
      if (!parsed) refuse("the line holds no case");
      return std::move(*parsed);
    } catch (const InputError& error) {
      refuse("{} '{}': {}", where, excerpt(line), error.what());
    }
  }

  bool has_wanted_dtype(const Case& test_case) const {
    if (dtypes_.contains(case_dtype(test_case))) return true;
    const std::vector<TensorType>& inputs = test_case.signature.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (has_other_dtype(test_case, i) && dtypes_.contains(inputs[i].dtype)) return true;
    }
    // The first constant is the weight, and a second its bias.
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (input_schema(*test_case.op, i).constant) return dtypes_.contains(inputs[i].dtype);
    }
    return false;
  }

  std::vector<Case> expand(Case test_case) const {
    std::vector<Case> expanded;
    if (unwanted_ops_.contains(test_case.op->name) || !has_wanted_dtype(test_case)) return expanded;
    if (test_case.fill || !needs_fill(test_case) || fills_ == Fills::unset) {
      expanded.push_back(std::move(test_case));
      return expanded;
    }
    for (const Fill fill : suitable_fills(test_case)) {
      expanded.emplace_back(test_case).fill = fill;
      if (fills_ == Fills::first) break;
    }
    return expanded;
  }

  LineContext context_;
  Fills fills_;
  std::vector<const Op*> wanted_ops_;
  std::set<std::string> unwanted_ops_;
  DTypeSet dtypes_;
  std::vector<Case> cases_;
  std::unordered_map<uint64_t, size_t> suite_cases_;  // from a hash to its place in cases_
};

}  // namespace

DTypeSet CaseSelection::wanted_dtypes() const {
  if (dtypes.empty()) return all_dtypes;
  DTypeSet wanted;
  for (const std::string& name : dtypes) wanted = wanted + DTypeSet{parse_dtype(name)};
  return wanted;
}

ReadOptions CaseSelection::read_options(const Catalogue& catalogue) const {
  ReadOptions options{
      .catalogue = catalogue, .max_memory = max_memory, .retype = retype, .weights = weights};
  for (const std::string& dim : dims) {
    const size_t equals = dim.rfind('=');
    const std::string size = equals == std::string::npos ? "" : dim.substr(equals + 1);
    if (size.empty() || size.find_first_not_of("0123456789") != std::string::npos) {
      refuse("--dim: '{}' is not NAME=N", excerpt(dim));
    }
    options.dims[dim.substr(0, equals)] = parse_integer(size);
  }
  return options;
}

CaseList select_cases(const CaseSelection& selection, const Registry& registry, Fills fills,
                      const Tailoring& tailoring, const std::string& default_suite) {
  const CaseFilter filter(selection.filter);
  Collector collector(selection, registry.catalogue(), fills);

  CaseList list;
  const ReadOptions options = selection.read_options(registry.catalogue());
  for (const std::string& input : selection.inputs) read_input(input, options, list);
  check_model_options(options, list);
  std::erase_if(list.unmapped, [](const Unmapped& unmapped) { return !unmapped.works; });

  for (Case& test_case : list.cases) collector.add(std::move(test_case));
  for (const std::string& line : selection.lines) collector.add_line(line);
  std::vector<std::string> suites = selection.suites;
  if (selection.needs_default_suite()) suites = {default_suite};
  std::set<Purpose> purposes;
  for (const std::string& name : suites) {
    const NamedSuite& suite = registry.suite(name);
    collector.add_suite(suite);
    if (suite.generates) purposes.insert(*suite.generates);
  }
  if (selection.drawn > 0) collector.add_layers(selection, filter, tailoring);
  for (const Purpose purpose : purposes)
    collector.add_generated(selection.generation, purpose, tailoring);
  list.cases = collector.take();

  std::erase_if(list.cases, [&](const Case& test_case) { return !filter.accepts(test_case); });
  if (selection.is_narrowed()) list.unmapped.clear();
  if (list.cases.empty() && list.unmapped.empty()) {
    if (selection.is_narrowed()) refuse("nothing ran: no case matches the selection");
    refuse("nothing ran: the inputs hold no case");
  }
  if (selection.shard.count > 0) list.in_other_shards = keep_shard(list.cases, selection.shard);
  if (selection.shard.index > 1) list.unmapped.clear();
  return list;
}

}  // namespace assay
