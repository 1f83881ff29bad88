// The fields of a results file by name, in the file's order, for every format that lists them.
#pragma once

#include <concepts>
#include <type_traits>

#include "framework/results/accuracy.h"
#include "framework/results/results.h"

namespace assay {

template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

void for_each_field(MaybeConst<Result> auto& result, auto visit) {
  visit("case", result.case_line);
  visit("source", result.source);
  visit("op", result.op);
  visit("dtype", result.dtype);
  visit("backend", result.backend);
  visit("kernel", result.kernel);
  visit("device", result.device);
  visit("cpu", result.cpu);
  visit("threads", result.threads);
  visit("cold", result.cold);
  visit("emulated", result.emulated);
  visit("seed", result.seed);
  visit("name", result.name);
  visit("count", result.count);
  visit("status", result.status);
  visit("error_ratio", result.error_ratio);
  visit("vacuous", result.vacuous);
  visit("sampled", result.sampled);
  visit("allowances", result.allowances);
  visit("message", result.message);
  visit("repro", result.repro);
  visit("shrunk", result.shrunk);
  visit("error_map", result.error_map);
  visit("known", result.known);
  visit("samples_ns", result.samples_ns);
  visit("median_ns", result.median_ns);
  visit("wall_ns", result.wall_ns);
  visit("prepare_ns", result.prepare_ns);
  visit("instructions", result.instructions);
  visit("cycles", result.cycles);
  visit("flops", result.flops);
  visit("bytes", result.bytes);
  visit("workspace_bytes", result.workspace_bytes);
  visit("device_bytes", result.device_bytes);
  visit("roofline_share", result.roofline_share);
  visit("note", result.note);
  visit("tuning", result.tuning);
  visit("unfitted", result.unfitted);
  visit("check_threads", result.check_threads);
  visit("sanitized", result.sanitized);
  visit("wrong_elements", result.wrong_elements);
  visit("load_ns", result.load_ns);
  visit("store_ns", result.store_ns);
  visit("limit", result.limit);
  visit("generated", result.generated);
  visit("history", result.history);
  visit("contract", result.contract);
  visit("suggestion", result.suggestion);
  visit("suggested_contract", result.suggested_contract);
  visit("accuracy", result.accuracy);
  visit("python_ns", result.python_ns);
}

void for_each_field(MaybeConst<Accuracy> auto& accuracy, auto visit) {
  visit("function", accuracy.function);
  visit("in_steps", accuracy.in_steps);
  visit("inputs", accuracy.inputs);
  visit("exhaustive", accuracy.exhaustive);
  visit("worst", accuracy.worst);
  visit("domain", accuracy.domain);
  visit("worst_in_domain", accuracy.worst_in_domain);
  visit("beyond_bound", accuracy.beyond_bound);
  visit("beyond_contract", accuracy.beyond_contract);
  visit("flushed", accuracy.flushed);
  visit("overflowed", accuracy.overflowed);
  visit("faults", accuracy.faults);
  visit("specials", accuracy.specials);
  visit("curve", accuracy.curve);
  visit("timed_elements", accuracy.timed_elements);
}

void for_each_field(MaybeConst<WorstErrors> auto& worst, auto visit) {
  visit("ulp", worst.ulp);
  visit("abs", worst.abs);
}

void for_each_field(MaybeConst<WorstError> auto& worst, auto visit) {
  visit("error", worst.error);
  visit("x", worst.x);
  visit("b", worst.b);
  visit("got", worst.got);
  visit("expected", worst.expected);
}

void for_each_field(MaybeConst<SpecialValue> auto& special, auto visit) {
  visit("x", special.x);
  visit("b", special.b);
  visit("got", special.got);
  visit("expected", special.expected);
  visit("verdict", special.verdict);
}

void for_each_field(MaybeConst<ErrorCurve> auto& curve, auto visit) {
  visit("x", curve.x);
  visit("ulp", curve.ulp);
  visit("abs", curve.abs);
}

void for_each_field(MaybeConst<Ceiling> auto& ceiling, auto visit) {
  visit("name", ceiling.name);
  visit("bytes_per_second", ceiling.bytes_per_second);
  visit("flops_per_second", ceiling.flops_per_second);
  visit("working_set", ceiling.working_set);
}

void for_each_field(MaybeConst<DeviceInfo> auto& device, auto visit) {
  visit("name", device.name);
  visit("kind", device.kind);
  visit("driver", device.driver);
  visit("cache_bytes", device.cache_bytes);
  visit("features", device.features);
  visit("sve_bits", device.sve_bits);
  visit("sme_bits", device.sme_bits);
  visit("bytes_per_second", device.bytes_per_second);
  visit("flops_per_second", device.flops_per_second);
  visit("ceilings", device.ceilings);
}

void for_each_field(MaybeConst<MissingCase> auto& missing, auto visit) {
  visit("case", missing.case_line);
  visit("source", missing.source);
  visit("seed", missing.seed);
}

void for_each_field(MaybeConst<Missing> auto& missing, auto visit) {
  visit("backend", missing.backend);
  visit("kernel", missing.kernel);
  visit("cpu", missing.cpu);
  visit("device", missing.device);
  visit("check_threads", missing.check_threads);
  visit("sanitized", missing.sanitized);
  visit("cause", missing.cause);
  visit("cases", missing.cases);
}

void for_each_field(MaybeConst<RunContext> auto& context, auto visit) {
  visit("version", context.version);
  visit("command", context.command);
  visit("seed", context.seed);
  visit("date", context.date);
  visit("devices", context.devices);
  visit("cpu", context.cpu);
  visit("compiler", context.compiler);
  visit("commit", context.commit);
  visit("threads", context.threads);
  visit("shard", context.shard);
  visit("shard_count", context.shard_count);
  visit("missing_shards", context.missing_shards);
  visit("interrupted", context.interrupted);
  visit("timeout_seconds", context.timeout_seconds);
  visit("errors", context.errors);
  visit("idle_kernels", context.idle_kernels);
  visit("compared_elsewhere", context.compared_elsewhere);
  visit("missing", context.missing);
  visit("contracts", context.contracts);
}

}  // namespace assay
