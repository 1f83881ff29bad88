#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "cli/pattern.h"
#include "cli/selection.h"
#include "datasets/cases_file.h"
#include "datasets/fills.h"
#include "framework/support/text.h"

namespace assay {
namespace {

const NamedSuite& find_suite(const Program& program, const std::string& name) {
  std::vector<std::string> names;
  for (const NamedSuite& suite : program.suites) {
    if (suite.name == lower_case(name)) return suite;
    names.push_back(suite.name);
  }
  refuse_unknown("suite", name, names);
}

class Collector {
 public:
  Collector(const Selection& selection, const Program& program, Fills fills)
      : context_{program.catalogue, "", selection.memory_limit()}, fills_(fills) {
    const std::vector<std::string> names = program.catalogue.names();
    require_matches("op", selection.ops, names);
    for (const std::string& name : names) {
      if (!matches_any(selection.ops, name)) unwanted_ops_.insert(name);
    }
    for (const std::string& name : selection.dtypes)
      dtypes_ = dtypes_ + DTypeSet{parse_dtype(name)};
  }

  void add(Case test_case) {
    for (Case& filled : expand(std::move(test_case))) cases.push_back(std::move(filled));
    check_case_count(cases.size());
  }

  void add_line(const std::string& line) { add(parse(line, "--case")); }

  // A case that is there already only adds to the count of a model's layer.
  void add_suite(const NamedSuite& named) {
    Suite suite;
    named.build(suite);
    for (const std::string& line : suite.lines()) {
      if (line.empty() || unwanted_ops_.contains(line.substr(0, line.find(' ')))) continue;
      for (Case& filled : expand(parse(line, "the suite " + named.name))) {
        const uint64_t key = stable_hash(canonical_line(filled), filled.seed.value_or(0));
        const auto [known, is_new] = suite_cases_.try_emplace(key, cases.size());
        if (is_new) {
          cases.push_back(std::move(filled));
        } else if (!filled.name.empty()) {
          cases[known->second].count += filled.count;
        }
      }
    }
  }

  std::vector<Case> cases;

 private:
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
    if (dtypes_.empty() || dtypes_.contains(case_dtype(test_case))) return true;
    // The first constant is the weight, and a second its bias.
    for (size_t i = 0; i < test_case.signature.inputs.size(); ++i) {
      if (input_schema(*test_case.op, i).constant) {
        return dtypes_.contains(test_case.signature.inputs[i].dtype);
      }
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
  std::set<std::string> unwanted_ops_;
  DTypeSet dtypes_;
  std::unordered_map<uint64_t, size_t> suite_cases_;
};

// Among many cases the line's hash decides, so that a new case moves no other. A few would fall
// unevenly that way, so they are dealt out by cost.
void keep_shard(std::vector<Case>& cases, Shard shard) {
  const auto count = static_cast<uint64_t>(shard.count);
  std::vector<uint64_t> lots;
  for (const Case& test_case : cases) lots.push_back(stable_hash(canonical_line(test_case)));
  if (cases.size() < 32 * count) {
    std::vector<std::tuple<double, uint64_t, size_t>> order;
    for (size_t i = 0; i < cases.size(); ++i) {
      const Cost cost = case_cost(cases[i]);
      order.emplace_back(-(cost.flops + cost.bytes), lots[i], i);
    }
    std::sort(order.begin(), order.end());
    for (size_t place = 0; place < order.size(); ++place) lots[std::get<2>(order[place])] = place;
  }
  std::vector<Case> kept;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (std::cmp_equal(lots[i] % count + 1, shard.index)) kept.push_back(std::move(cases[i]));
  }
  cases = std::move(kept);
}

}  // namespace

ReadOptions Selection::read_options(const Program& program) const {
  ReadOptions options{program.catalogue, memory_limit(), {}, retype};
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

CaseList select_cases(const Selection& selection, const Program& program, Fills fills,
                      const std::string& default_suite) {
  const Shard shard = parse_shard(selection.shard);
  const Pattern filter(selection.filter);
  Collector collector(selection, program, fills);
  CaseList list;
  const ReadOptions options = selection.read_options(program);
  for (const std::string& input : selection.inputs) read_input(input, options, list);
  check_model_options(options, list);
  std::erase_if(list.unmapped, [](const Unmapped& unmapped) { return !unmapped.works; });
  for (Case& test_case : list.cases) collector.add(std::move(test_case));
  for (const std::string& line : selection.lines) collector.add_line(line);
  for (const std::string& name : selection.suites) collector.add_suite(find_suite(program, name));
  if (selection.suites.empty() && !selection.names_cases()) {
    collector.add_suite(find_suite(program, default_suite));
  }
  list.cases = std::move(collector.cases);

  if (!selection.filter.empty()) {
    std::erase_if(list.cases, [&](Case fitted) {
      fit_outputs(fitted);
      return !filter.found_in(canonical_line(fitted));
    });
  }
  const bool narrowed =
      !selection.ops.empty() || !selection.dtypes.empty() || !selection.filter.empty();
  if (narrowed) list.unmapped.clear();
  if (list.cases.empty() && list.unmapped.empty()) {
    refuse("nothing ran: {}",
           narrowed ? "no case matches the selection" : "the inputs hold no case");
  }
  if (shard.count > 0) keep_shard(list.cases, shard);
  if (shard.index > 1) list.unmapped.clear();
  return list;
}

}  // namespace assay
