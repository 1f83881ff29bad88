// The run, as html.cpp wrote it, and how its numbers read.
const report = JSON.parse(document.getElementById("data").textContent);

// Rows whose fields read from the columns, so that 100,000 of them cost next to nothing.
function rowsOf(table) {
  class Row {
    constructor(index) {
      this.index = index;
    }
  }
  for (const name of ["case", "op", "dtype", "backend", "kernel"]) Row.prototype[name] = "";
  for (const { name, words, values } of table.columns) {
    const get = words
      ? function () { return words[values[this.index] ?? 0]; }
      : function () { return values[this.index] ?? 0; };
    Object.defineProperty(Row.prototype, name, { get });
  }
  return Array.from({ length: table.length }, (_, index) => new Row(index));
}

const results = rowsOf(report.results);
const devices = rowsOf(report.devices);
const [context] = rowsOf(report.context);
const findings = report.comparison ? rowsOf(report.comparison.findings) : [];

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    const name = key(row);
    const group = groups.get(name);
    if (group) group.push(row);
    else groups.set(name, [row]);
  }
  return groups;
}

const dtypeOrder = `f32 f16 bf16 qasymm8 qasymm8_signed qsymm8 qasymm16 qsymm16
  s32 s64 s16 s8 u32 u16 u8 bool`.split(/\s+/);

function distinct(rows, field) {
  const names = new Set();
  for (const row of rows) names.add(row[field]);
  const sorted = [...names].sort();
  if (field === "dtype") sorted.sort((a, b) => dtypeOrder.indexOf(a) - dtypeOrder.indexOf(b));
  return sorted;
}

const backends = distinct(results, "backend");

const isFailure = (row) => row.status !== "pass" && row.status !== "unsupported";

function outcomeOf(row) {
  if (isFailure(row)) return row.known ? "known" : "fail";
  if (row.status === "pass" && row.of_accuracy) return "measured";
  return row.status === "pass" && row.vacuous ? "vacuous" : row.status;
}

// As the page shows it: neither a check that could not have failed nor a measurement is a pass.
const statusOf = (row) => (row.status === "pass" ? outcomeOf(row) : row.status);
// An emulated time says nothing of speed.
const isTimed = (row) => row.median_ns > 0 && !row.emulated;
const isMeasured = (row) => !row.of_accuracy && (row.median_ns > 0 || row.instructions > 0);
const costOf = (row) => (isTimed(row) ? row.median_ns : row.instructions || 0);
const kernelOf = (row) => (row.kernel ? `${row.backend}/${row.kernel}` : row.backend);
const rateOf = (row, work) => (isTimed(row) && row[work] > 0 ? row[work] / row.median_ns : 0);

function settingOf(row) {
  const threads = row.threads > 1 && `${row.threads} threads`;
  const cpu = row.cpu && `cpu ${row.cpu}`;
  return [cpu, threads, row.cold && "cold", row.allowances].filter(Boolean).join(" · ");
}

function layerOf(row) {
  return row.name && row.name + (row.count > 1 ? ` ×${row.count}` : "");
}

const geometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

const countText = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
const percentText = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(ratio * 100 - 100).toFixed(1)}%`;

function numberText(value) {
  if (value !== 0 && (value < 1e-3 || value >= 1e6)) return value.toExponential(1);
  return value >= 1000 ? countText(Math.round(value)) : String(Number(value.toPrecision(3)));
}

function durationText(nanoseconds) {
  const units = ["ns", "µs", "ms", "s"];
  let unit = 0;
  for (; unit < 3 && nanoseconds >= 999.5; ++unit) nanoseconds /= 1000;
  const digits = nanoseconds < 999.5 ? nanoseconds.toPrecision(3) : Math.round(nanoseconds);
  return `${digits} ${units[unit]}`;
}

function bytesText(bytes) {
  const unit = Math.min(3, Math.floor(Math.log2(bytes) / 10));
  return `${numberText(bytes / 1024 ** unit)} ${["B", "KiB", "MiB", "GiB"][unit]}`;
}
