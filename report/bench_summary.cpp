#include "report/bench_summary.h"

#include <assay/dtype.h>

#include <algorithm>
#include <map>

#include "framework/backend/tuning.h"
#include "framework/case/phases.h"
#include "framework/support/statistics.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/summary.h"
#include "report/table.h"

namespace assay {
namespace {

bool is_measured(const Result& result) { return result.median_ns > 0 || result.instructions > 0; }

std::string rate_text(double amount, const Result& result) {
  if (!has_true_time(result) || amount <= 0) return "";
  const double rate = amount / result.median_ns;
  if (rate >= 100) return fmt::format("{:.0f}", rate);
  if (rate >= 10) return fmt::format("{:.1f}", rate);
  return fmt::format("{:.2f}", rate);
}

std::string time_text(double nanoseconds) {
  return nanoseconds > 0 ? duration_text(nanoseconds) : "";
}

std::string memory_text(uint64_t bytes) {
  if (bytes == 0) return "";
  const auto size = static_cast<double>(bytes);
  return size < 0x1p20 ? fmt::format("{:.1f} KiB", size / 0x1p10)
                       : fmt::format("{:.1f} MiB", size / 0x1p20);
}

// Remarks are numbered and printed under the table, each once.
class Footnotes {
 public:
  std::string marks_for(const Result& result) {
    std::string marks;
    if (result.emulated) {
      marks += mark(result.median_ns > 0 ? "emulated: this time says nothing of speed"
                                         : "emulated: an exact count of instructions, not a time");
    }
    if (result.sampled > 0) marks += mark("checked on a sample of the output, with its edges");
    if (std::ranges::count(result.allowances, "own_layout") > 0) {
      marks += mark("this leaves out load and store, the copies to and from its own layout");
    }
    if (result.load_ns + result.store_ns > 2 * result.median_ns) {
      marks += mark("load and store take far longer than the run");
    }
    if (!result.tuning.empty()) marks += mark("tuned: " + tuning_text(result.tuning));
    if (!result.note.empty()) marks += mark(result.note);
    return marks;
  }

  void print() const {
    for (size_t i = 0; i < notes_.size(); ++i) fmt::print("[{}] {}\n", i + 1, one_line(notes_[i]));
  }

 private:
  std::string mark(const std::string& note) {
    const size_t index = std::ranges::find(notes_, note) - notes_.begin();
    if (index == notes_.size()) notes_.push_back(note);
    return fmt::format("[{}]", index + 1);
  }

  std::vector<std::string> notes_;
};

std::string on_core(std::string label, const Result& result) {
  return result.cpu.empty() ? label : label + " (" + result.cpu + ")";
}

std::string optional_count_text(uint64_t count) { return count > 0 ? count_text(count) : ""; }

std::string spread_text(const Result& result) {
  if (result.samples_ns.size() < 2) return "";
  return fmt::format("{:.1f}%", 100 * spread(result.samples_ns));
}

std::string share_text(double share) {
  return share > 0 ? fmt::format("{:.0f}%", 100 * share) : "";
}

// A device's time has none of the call in it, and under --cold there is no other.
std::string python_text(const Result& result) {
  const std::string time = time_text(result.python_ns);
  const double whole_ns = result.device_bytes > 0 ? result.wall_ns : result.median_ns;
  if (result.python_ns == 0 || whole_ns == 0) return time;
  return fmt::format("{} ({})", time, share_text(std::min(result.python_ns / whole_ns, 1.0)));
}

std::string case_text(const Result& result, const Result* previous) {
  if (previous != nullptr && previous->case_line == result.case_line) return "  \"";
  return result.name.empty() ? result.case_line : result.name + ": " + result.case_line;
}

void print_timings(const std::vector<Result>& results) {
  TableRows rows = {{"kernel", "median", "spread", "GFLOP/s", "GB/s", "of limit", "limit",
                     "instructions", "cycles", "wall", "python", "load", "store", "prepare",
                     "memory", "notes", "case"}};
  Footnotes footnotes;
  const Result* previous = nullptr;
  for (const Result& result : results) {
    if (!is_measured(result)) continue;
    rows.push_back({
        on_core(kernel_label(result), result),
        time_text(result.median_ns),
        spread_text(result),
        rate_text(result.flops, result),
        rate_text(result.bytes, result),
        share_text(result.roofline_share),
        result.limit,
        optional_count_text(result.instructions),
        optional_count_text(result.cycles),
        time_text(result.wall_ns),
        python_text(result),
        time_text(result.load_ns),
        time_text(result.store_ns),
        time_text(result.prepare_ns),
        memory_text(std::max(result.device_bytes, result.workspace_bytes)),
        footnotes.marks_for(result),
        case_text(result, previous),
    });
    previous = &result;
  }
  if (previous == nullptr) return;
  align_right(rows, 1, rows[0].size() - 2);
  print_table(rows);
  footnotes.print();
  fmt::print("\n");
}

void print_left_out(const std::vector<Result>& results) {
  bool any = false;
  for (const Result& result : results) {
    if (result.omission != Omission::too_slow_to_emulate) continue;
    fmt::print("{}  {}\n  {}\n", one_line(on_core(result.backend, result)),
               one_line(result.case_line), result.message);
    any = true;
  }
  if (any) fmt::print("\n");
}

void print_vacuous(const std::vector<Result>& results) {
  bool any = false;
  for (const Result& result : results) {
    if (result.status != Status::pass || !result.vacuous) continue;
    fmt::print("{}  {}\n  not timed: the check is vacuous, as a useless output would pass it\n",
               one_line(on_core(kernel_label(result), result)), one_line(result.case_line));
    any = true;
  }
  if (any) fmt::print("\n");
}

std::string file_of(const Result& result) {
  return result.source.substr(0, result.source.rfind(':'));
}

// One model on one backend. A file is a model, and a suite may hold a float and a quantized one.
std::string model_of(const Result& result) {
  std::string model = file_of(result);
  if (model.empty())
    model = is_quantized(parse_dtype(result.dtype)) ? "the quantized layers" : "the float layers";
  const std::string_view phase = phase_of(result.name);
  if (!phase.empty()) {
    model = fmt::format("{} ({})", result.source.empty() ? "the layers" : model, phase_name(phase));
  }
  return fmt::format("{} on {}{}", model, on_core(result.backend, result),
                     result.emulated ? ", emulated" : "");
}

struct Layer {
  std::string op;
  int64_t count = 1;
  double best = 0;  // nanoseconds, or else instructions; 0 if no kernel was measured
};

struct ModelTotal {
  std::map<std::string, Layer> layers;
  bool timed = false;
  int64_t unmapped_nodes = 0;
};

int64_t unmapped_nodes_of(const Result& layer, const std::vector<Result>& results) {
  const std::string file = file_of(layer) + ":";
  int64_t nodes = 0;
  for (const Result& result : results) {
    if (result.omission != Omission::unmapped || !result.source.starts_with(file)) continue;
    const std::string_view phase = phase_of(std::string_view(result.source).substr(file.size()));
    if (phase.empty() || phase == phase_of(layer.name)) nodes += std::max<int64_t>(result.count, 1);
  }
  return nodes;
}

// What a total lacks. Nothing, if it is that of the whole model.
std::vector<std::string> gaps_of(const ModelTotal& total, bool is_whole_run) {
  int64_t unmeasured = 0;
  for (const auto& [line, layer] : total.layers) unmeasured += layer.best == 0 ? layer.count : 0;
  const auto counted = [](int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::vector<std::string> gaps;
  if (unmeasured > 0) gaps.push_back(counted(unmeasured, "layer") + " with no measurement");
  if (total.unmapped_nodes > 0) {
    gaps.push_back(counted(total.unmapped_nodes, "node") + " that no case line can express");
  }
  if (!is_whole_run) gaps.emplace_back("any layers that this run did not select or reach");
  return gaps;
}

void print_total(const std::string& model, const ModelTotal& total, bool is_whole_run) {
  const std::vector<std::string> gaps = gaps_of(total, is_whole_run);
  const bool timed = total.timed;
  std::map<std::string, Layer> ops;
  Layer whole{gaps.empty() ? "total" : "total(partial)", 0};
  for (const auto& [line, layer] : total.layers) {
    if (layer.best == 0) continue;
    for (Layer* sum : {&ops.try_emplace(layer.op, Layer{layer.op, 0}).first->second, &whole}) {
      sum->count += layer.count;
      sum->best += static_cast<double>(layer.count) * layer.best;
    }
  }
  if (ops.empty()) return;
  std::vector<Layer> sums;
  for (const auto& [op, sum] : ops) sums.push_back(sum);
  std::ranges::sort(sums, std::greater(), &Layer::best);
  sums.push_back(whole);
  TableRows rows = {{"op", "layers", timed ? "time" : "instructions", "share"}};
  for (const Layer& sum : sums) {
    rows.push_back({sum.op, std::to_string(sum.count),
                    timed ? duration_text(sum.best) : count_text(static_cast<uint64_t>(sum.best)),
                    fmt::format("{:.1f}%", 100 * sum.best / whole.best)});
  }
  align_right(rows, 1, 3);
  fmt::print("Totals of {}{}, with the best kernel for each layer:\n",
             gaps.empty() ? "" : "only a part of ", one_line(model));
  print_table(rows);
  for (const std::string& gap : gaps) fmt::print("The total leaves out {}.\n", gap);
  fmt::print("\n");
}

void print_totals(const std::vector<Result>& results, bool is_whole_run) {
  const auto is_layer = [](const Result& result) {
    return !result.name.empty() || result.count > 1;
  };
  if (std::ranges::none_of(results, is_layer)) return;
  std::map<std::string, ModelTotal> models;
  for (const Result& result : results) {
    if (is_caseless(result)) continue;
    const auto [entry, is_new] = models.try_emplace(model_of(result));
    ModelTotal& total = entry->second;
    if (is_new) total.unmapped_nodes = unmapped_nodes_of(result, results);
    Layer& layer = total.layers[result.source + result.name + result.case_line];
    layer.op = result.op;
    layer.count = std::max<int64_t>(result.count, 1);
    if (result.median_ns > 0) total.timed = true;
    const double cost =
        result.median_ns > 0 ? result.median_ns : static_cast<double>(result.instructions);
    if (cost > 0 && (layer.best == 0 || cost < layer.best)) layer.best = cost;
  }
  for (const auto& [model, total] : models) print_total(model, total, is_whole_run);
}

}  // namespace

void print_bench_summary(const std::vector<Result>& results, bool is_whole_run) {
  print_timings(results);
  print_left_out(results);
  print_vacuous(results);
  print_totals(results, is_whole_run);
}

}  // namespace assay
