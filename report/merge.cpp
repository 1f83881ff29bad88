#include "report/merge.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "framework/support/text.h"
#include "report/merged_gaps.h"
#include "report/replacement.h"
#include "report/summary.h"

namespace assay {
namespace {

using Latest = std::unordered_map<std::string_view, const Part*>;

// The last of the earlier parts that has one of this part's results.
const Part* overlapped(const Part& part, const Latest& latest) {
  const Part* last = nullptr;
  for (size_t i = 0; i < part.keys.size(); ++i) {
    if (is_caseless(part.file->run.results[i])) continue;  // each shard may have the same
    if (const auto found = latest.find(part.keys[i]); found != latest.end()) {
      if (last == nullptr || found->second > last) last = found->second;
    }
  }
  return last;
}

// The same shard on another day or commit is history.
bool is_same_shard(const RunContext& a, const RunContext& b) {
  constexpr size_t day = sizeof "2000-01-01" - 1;
  return a.shard > 0 && a.shard == b.shard && a.shard_count == b.shard_count &&
         a.commit == b.commit && a.date.substr(0, day) == b.date.substr(0, day);
}

// Parts that share no result. Several sharded runs may lie side by side, as from two runners, and
// then every shard must be there as often as any other.
void check_shards(std::span<const Part* const> generation, Merged& merged) {
  std::map<std::pair<std::string, int>, std::vector<int>> runs;
  for (const Part* part : generation) {
    const RunContext& context = part->context();
    if (context.shard_count == 0) continue;
    std::vector<int>& copies = runs[{part->kind, context.shard_count}];
    copies.resize(context.shard_count);
    const std::set<int> missing(context.missing_shards.begin(), context.missing_shards.end());
    for (int shard = 1; shard <= context.shard_count; ++shard) {
      copies[shard - 1] += context.shard == 0 ? !missing.contains(shard) : shard == context.shard;
    }
  }
  for (const auto& [run, copies] : runs) {
    RunContext incomplete{.shard_count = run.second};
    const int expected = std::max(1, std::ranges::max(copies));
    for (int shard = 1; shard <= incomplete.shard_count; ++shard) {
      if (copies[shard - 1] < expected) incomplete.missing_shards.push_back(shard);
    }
    if (incomplete.missing_shards.empty()) continue;
    for (const std::string& gap : gaps(incomplete)) merged.bad_shards.push_back(gap);
    merged.run.context.shard_count = incomplete.shard_count;
    merged.run.context.missing_shards = incomplete.missing_shards;
  }
}

Snapshot snapshot_of(std::span<const Part* const> generation) {
  const RunContext& last = generation.back()->context();
  Snapshot snapshot{.date = last.date, .commit = last.commit};
  for (const Part* part : generation) {
    for (const Result& result : part->file->run.results) {
      snapshot.failures += is_failure(result.status);
      if (has_true_time(result)) {
        snapshot.times[identity(result)] = result.median_ns;
      } else if (result.instructions > 0) {
        snapshot.instructions[identity(result)] = static_cast<double>(result.instructions);
      }
    }
  }
  return snapshot;
}

// The latest file's, with every file's devices and contracts.
RunContext merged_context(const std::vector<ResultsFile>& files) {
  RunContext context = files.back().run.context;
  context.shard = context.shard_count = 0;
  context.missing_shards.clear();
  context.devices.clear();
  context.interrupted = false;
  context.errors.clear();
  context.missing.clear();
  context.idle_kernels.clear();
  context.compared_elsewhere.clear();
  for (const ResultsFile& file : files) {
    for (const std::string& option : file.run.context.contracts) {
      if (std::ranges::count(context.contracts, option) == 0) context.contracts.push_back(option);
    }
    for (const DeviceInfo& device : file.run.context.devices) add_device(context, device);
  }
  return context;
}

void drop_busy_kernels(Results& run) {
  if (run.context.idle_kernels.empty()) return;
  std::set<std::string> busy;
  for (const Result& result : run.results) {
    if (!is_caseless(result)) busy.insert(kernel_label(result));
  }
  std::erase_if(run.context.idle_kernels,
                [&](const std::string& label) { return busy.contains(label); });
}

void keep_latest(const Replacement& replacement, Merged& merged) {
  std::vector<Entry> kept;
  size_t replaced = 0;
  size_t replaced_failures = 0;
  for (const Entry& entry : replacement.entries()) {
    if (replacement.is_replaced(entry)) {
      ++replaced;
      replaced_failures += is_failure(entry.result->status);
    } else {
      kept.push_back(entry);
    }
  }
  if (replaced > 0) {
    merged.notes.push_back(fmt::format("later runs replace {} results, of which {} failed",
                                       replaced, replaced_failures));
  }

  for (const Entry& entry : kept) {
    const uint64_t seed = entry.part->context().seed;
    if (!entry.result->seed && seed != merged.run.context.seed) entry.result->seed = seed;
  }
  std::ranges::stable_sort(kept, [](const Entry& a, const Entry& b) {
    return std::tie(a.key, a.result->seed, a.result->source) <
           std::tie(b.key, b.result->seed, b.result->source);
  });
  merged.run.results.reserve(kept.size());
  for (const Entry& entry : kept) merged.run.results.push_back(std::move(*entry.result));
}

}  // namespace

Merged merge(std::vector<ResultsFile> files) {
  if (files.empty()) return {};
  std::ranges::stable_sort(files, [](const ResultsFile& a, const ResultsFile& b) {
    return a.run.context.date < b.run.context.date;
  });
  Merged merged;
  merged.run.context = merged_context(files);

  std::vector<Part> parts;
  for (ResultsFile& file : files) parts.emplace_back(file);
  Latest latest;
  std::vector<std::vector<const Part*>> generations(1);
  for (const Part& part : parts) {
    std::vector<const Part*>& current = generations.back();
    const auto earlier = std::ranges::find(current, overlapped(part, latest));
    if (part.is_rerun() && !current.empty()) continue;  // it mends a run, and is no new one
    if (earlier == current.end()) {
      current.push_back(&part);
    } else if (is_same_shard((*earlier)->context(), part.context())) {
      merged.bad_shards.push_back(fmt::format("shard {}/{} is repeated, in {} and {}",
                                              part.context().shard, part.context().shard_count,
                                              (*earlier)->file->path, part.file->path));
      *earlier = &part;
    } else {
      generations.push_back({&part});
    }
    for (const std::string& key : part.keys) latest[key] = &part;
  }
  for (const auto& generation : generations) {
    check_shards(generation, merged);
    if (generations.size() > 1) merged.history.push_back(snapshot_of(generation));
  }
  const Replacement replacement(parts);
  carry_gaps(parts, replacement, merged.run.context);
  keep_latest(replacement, merged);
  drop_busy_kernels(merged.run);
  return merged;
}

Merged read_merged(const std::vector<std::string>& paths) {
  std::vector<ResultsFile> files;
  for (const std::string& path : paths) files.push_back({path, read_results(path)});
  return merge(std::move(files));
}

}  // namespace assay
