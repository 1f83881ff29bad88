// The sections that plot rows. Each function returns another, which takes the filtered rows.
Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: themeColor("muted"),
  borderColor: themeColor("grid"),
});
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Object.assign(Chart.defaults.plugins.legend.labels,
  { usePointStyle: true, boxHeight: 6, boxWidth: 6 });
Chart.defaults.plugins.legend.align = "end";

// A chart is drawn when it comes near the screen, or for printing, so that the page opens at once.
const undrawn = new Map();

function draw(canvas) {
  nearScreen.unobserve(canvas);
  if (!undrawn.has(canvas)) return;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, undrawn.get(canvas));
  undrawn.delete(canvas);
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "400px" });
addEventListener("beforeprint", () => [...undrawn.keys()].forEach(draw));

function plot(id, type, data, options) {
  const canvas = find(`#${id}`);
  undrawn.set(canvas, { type, data, options });
  nearScreen.observe(canvas);
}

function series(backend, data, more = {}) {
  const color = backendColor(backend);
  return { label: backend, data, backgroundColor: color, borderColor: color, ...more };
}

const titled = (text) => ({ display: true, text });
const isDecade = (value) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;

function decadeAxis(text, low, high) {
  const first = Math.floor(Math.log10(low));
  const last = Math.max(first + 1, Math.ceil(Math.log10(high)));
  return {
    type: "logarithmic", min: 10 ** first, max: 10 ** last, title: titled(text),
    afterBuildTicks: (axis) => (axis.ticks = axis.ticks.filter((tick) => isDecade(tick.value))),
    ticks: { callback: numberText },
  };
}

function extent(values) {
  return values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, 0]);
}

function plotWorstErrors(byBackend, ops) {
  const [floor, ceiling] = [1e-3, 100];  // what lies beyond is drawn on the edge
  // Later backends lie below, and are larger, so that equal errors show as rings.
  const datasets = [...byBackend].map(([backend, rows], index) => {
    const worst = [...groupBy(rows, (row) => row.op)].map(([op, group]) => {
      const row = group.reduce((a, b) => ((b.error_ratio || 0) > (a.error_ratio || 0) ? b : a));
      return { x: op, y: Math.min(ceiling, Math.max(floor, row.error_ratio || 0)), row };
    });
    return series(backend, worst, { showLine: false, pointRadius: 2.5 + 1.4 * index, clip: false });
  });
  const y = decadeAxis("error / bound", floor, ceiling);
  y.ticks.callback = (value) =>
    (value <= floor ? "≤ " : value >= ceiling ? "≥ " : "") + numberText(value);
  y.grid = { color: ({ tick }) => themeColor(tick?.value === 1 ? "fail" : "grid") };
  const ticks = { autoSkip: ops.length * 16 > innerWidth, font: { size: ops.length > 40 ? 9 : 11 },
    maxRotation: 90 };
  const label = ({ raw: { row } }) =>
    [`${kernelOf(row)}: ${numberText(row.error_ratio || 0)}`, row.case];
  plot("worst-chart", "line", { labels: ops, datasets }, {
    scales: { x: { offset: true, ticks, grid: { display: false } }, y },
    plugins: { tooltip: { callbacks: { label } } },
  });
}

function plotErrorHistogram(byBackend) {
  const edges = [0, 0.01, 0.1, 0.25, 0.5, 0.75, 1, Infinity];
  const labels = edges.map((edge) => (edge === 0 ? "exact" : edge > 1 ? "> 1" : `≤ ${edge}`));
  const datasets = [...byBackend].map(([backend, rows]) => {
    const counts = edges.map(() => 0);
    for (const row of rows) ++counts[edges.findIndex((edge) => (row.error_ratio || 0) <= edge)];
    return series(backend, counts, { borderRadius: 2 });
  });
  plot("histogram-chart", "bar", { labels, datasets },
    { scales: { x: { grid: { display: false } }, y: { ticks: { precision: 0 } } } });
}

function errorSection() {
  return (rows) => {
    const checked = rows.filter((row) => row.checked);
    const byBackend = groupBy(checked, (row) => row.backend);
    plotWorstErrors(byBackend, distinct(checked, "op"));
    plotErrorHistogram(byBackend);
  };
}

const isOnRoofline = (row) => isMeasured(row) && rateOf(row, "flops") > 0 && row.bytes > 0;

// Points that would cover each other are drawn once.
function rooflinePoints(rows) {
  const points = new Map();
  const step = (value) => Math.round(Math.log10(value) * (rows.length > 2000 ? 20 : 100));
  for (const row of rows) {
    const [x, y] = [row.flops / row.bytes, rateOf(row, "flops")];
    points.set(step(x) * 1e4 + step(y), { x, y, row });
  }
  return [...points.values()];
}

function roofLine(label, points, index, borderWidth) {
  return {
    label, data: points, borderWidth,
    showLine: true, pointRadius: 0, pointHitRadius: 0, pointStyle: "line",
    borderColor: themeColor("muted"), borderDash: [[], [6, 4], [2, 3]][index % 3],
  };
}

const ceilingsOf = (device) =>
  rowsOf(report.ceilings).filter((ceiling) => ceiling.device === device.name);

// The best of a device's rates of one kind, in billions a second.
const highest = (device, field) =>
  Math.max(...[device, ...ceilingsOf(device)].map((each) => each[field] || 0)) / 1e9;

// The roof of memory and f32, and a thinner line for each other ceiling.
function roofs(device, index, { min, max }) {
  const ridge = (peak, bandwidth) => Math.max(min, Math.min(max, peak / bandwidth));
  const under = (peak, bandwidth, xs) => xs.map((x) => ({ x, y: Math.min(peak, x * bandwidth) }));
  const [bandwidth, peak] = [device.bytes_per_second / 1e9, device.flops_per_second / 1e9];
  const label =
    `${device.name.slice(0, 40)}: ${numberText(bandwidth)} GB/s, ${numberText(peak)} GFLOP/s`;
  const main = under(peak, bandwidth, [min, ridge(peak, bandwidth), max]);

  const others = ceilingsOf(device).filter(({ name }) => name !== "memory" && name !== "f32");
  return [roofLine(label, main, index, 1.5), ...others.map((ceiling) => {
    const slope = ceiling.bytes_per_second / 1e9 || highest(device, "bytes_per_second");
    const level = ceiling.flops_per_second / 1e9 || highest(device, "flops_per_second");
    const [rate, ends] = ceiling.bytes_per_second
      ? [`${numberText(slope)} GB/s`, [min, ridge(level, slope)]]
      : [`${numberText(level)} GFLOP/s`, [ridge(level, slope), max]];
    return roofLine(`${ceiling.name}: ${rate}`, under(level, slope, ends), index, 0.75);
  })];
}

function rooflineSection() {
  const measured = devices.filter((device) => device.bytes_per_second && device.flops_per_second);
  return (rows) => {
    const datasets =
      [...groupBy(rows.filter(isOnRoofline), (row) => row.backend)].map(([backend, group]) =>
      series(backend, rooflinePoints(group),
        { backgroundColor: `${backendColor(backend)}80`, pointRadius: 4 }));
    const points = datasets.flatMap((dataset) => dataset.data);
    const x = decadeAxis("FLOP per byte", ...extent([1, ...points.map((point) => point.x)]));
    const peaks = measured.map((device) => highest(device, "flops_per_second"));
    const y = decadeAxis("GFLOP/s", ...extent([1, ...peaks, ...points.map((point) => point.y)]));
    const share = (row) =>
      row.limit ? `, ${Math.round(100 * row.roofline_share)}% of ${row.limit}` : "";
    const label = ({ raw: { row, y } }) =>
      row ? [`${kernelOf(row)}: ${numberText(y)} GFLOP/s${share(row)}`, row.case] : "";
    plot("roofline-chart", "scatter",
      { datasets: [...datasets, ...measured.flatMap((device, index) => roofs(device, index, x))] },
      { scales: { x, y }, plugins: { tooltip: { callbacks: { label } } } });
  };
}

function trendSection() {
  const labels = report.history.map((run) =>
    [run.date.slice(0, 16).replace("T", " "), run.commit.slice(0, 8)]);
  const x = { grid: { display: false } };
  const failures =
    { data: report.history.map((run) => run.failures), backgroundColor: themeColor("fail") };
  plot("failure-chart", "bar", { labels, datasets: [failures] },
    { scales: { x, y: { ticks: { precision: 0 } } }, plugins: { legend: { display: false } } });

  const table = trendTable();
  return (rows) => {
    const tracked = rows.filter((row) => costOf(row) && historyOf(row).filter(Boolean).length > 1);
    const datasets = [...groupBy(tracked, (row) => row.backend)].map(([backend, group]) =>
      series(backend, report.history.map(({ values }) => {
        const shared = group.filter((row) => values[row.index]);
        return shared.length ? geometricMean(shared.map((row) =>
          values[row.index] / costOf(row))) : null;
      }), { spanGaps: true, borderWidth: 2 }));
    const y = { suggestedMin: 0.9, suggestedMax: 1.1,
      ticks: { callback: (value) => `${numberText(value)}×` } };
    plot("trend-chart", "line", { labels, datasets }, { scales: { x, y } });
    table(tracked);
  };
}
