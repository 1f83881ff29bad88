// The errors that `assay accuracy` measured, for the kernels of one function at a time.
const accuracies =
  report.accuracy.map((accuracy) => ({ ...accuracy, row: results[accuracy.index] }));

const kernelLabel = ({ row }) => kernelOf(row) + (row.cpu ? ` (${row.cpu})` : "");
const elementCost = ({ row, elements }) => (elements ? costOf(row) / elements : 0);
const powerText = (exponent) =>
  (Math.abs(exponent) > 3 ? `1e${exponent}` : String(Number(`1e${exponent}`)));

// Logarithmic in both directions, with the sizes under 10^least drawn together at 0.
function signedLogAxis(least, most) {
  const place = (x) => Math.sign(x) * Math.log10(1 + Math.abs(x) / 10 ** least);
  const step = Math.ceil((most - least) / 7);
  const labels = new Map([[0, "0"]]);
  for (let exponent = Math.floor(most / step) * step; exponent > least; exponent -= step) {
    labels.set(place(10 ** exponent), powerText(exponent));
    labels.set(-place(10 ** exponent), `−${powerText(exponent)}`);
  }
  const ticks = [...labels.keys()].sort((a, b) => a - b).map((value) => ({ value }));
  return { place, scale: {
    type: "linear", min: -place(10 ** most), max: place(10 ** most), title: titled("input"),
    afterBuildTicks: (axis) => (axis.ticks = ticks),
    ticks: { callback: (value) => labels.get(value), maxRotation: 0 },
  } };
}

// A kernel may be wrong by any amount outside its domain, which must not flatten the rest.
function errorAxis(title, errors, isUlp) {
  const [low, high] = extent(errors.filter((error) => error > 0));
  const [floor, ceiling] = isUlp ? [0.1, 1e8] : [1e-12, 1e3];
  const axis = decadeAxis(title, Math.min(Math.max(low, floor), ceiling / 100, high || floor),
    Math.min(Math.max(high, floor), ceiling));
  axis.ticks.callback = (value) => (value <= axis.min ? "≤ " : value >= axis.max ? "≥ " : "") +
    powerText(Math.round(Math.log10(value)));
  return axis;
}

function plotErrorCurves(kernels, measure, reach) {
  const curves = kernels.map(({ curve }) => curve.x
    .map((input, i) => ({ input, error: curve[measure][i] ?? Infinity }))
    .filter(({ input }) => Math.abs(input) <= reach));
  const points = curves.flat();
  const [, widest] = extent([1, ...points.map(({ input }) => Math.abs(input))]);
  const most = Math.ceil(Math.log10(widest));
  const x = signedLogAxis(most > 5 ? -20 : -3, most);
  const unit = measure === "abs" ? "absolute error" : kernels[0]?.in_steps ? "steps" : "ulp";
  const y = errorAxis(unit, points.map(({ error }) => error), measure === "ulp");

  const datasets = kernels.map((kernel, index) => ({
    label: kernelLabel(kernel), backgroundColor: kernel.color, borderColor: kernel.color,
    showLine: true, borderWidth: 1.5, pointHitRadius: 4, clip: false,
    // An isolated error must show among its neighbours.
    pointRadius: ({ raw }) => (kernel.faults.length > 0 && raw?.isPeak ? 4 : 0),
    data: curves[index].map((point, i, all) => ({
      ...point, x: x.place(point.input), y: Math.min(y.max, Math.max(y.min, point.error)),
      isPeak: point.error > 16 * Math.max(all[i - 1]?.error, all[i + 1]?.error),
    })),
  }));
  const label = ({ dataset, raw }) =>
    `${dataset.label}: ${numberText(raw.error)} near x = ${raw.input}`;
  plot("accuracy-chart", "scatter", { datasets }, {
    scales: { x: x.scale, y }, interaction: { mode: "nearest", intersect: false },
    plugins: { tooltip: { callbacks: { label } } },
  });
}

// Times and counts have an axis each.
function plotCosts(kernels) {
  const measures = [["ns", "bottom", ({ row }) => isTimed(row)],
    ["instructions", "top", ({ row }) => !isTimed(row) && row.instructions > 0]]
    .filter(([, , applies]) => kernels.some(applies));
  const datasets = measures.map(([unit, , applies]) => ({
    xAxisID: `x-${unit}`, grouped: false, maxBarThickness: 26, borderRadius: 2,
    backgroundColor: kernels.map(({ color }) => color),
    data: kernels.map((kernel) => (applies(kernel) ? elementCost(kernel) : null)),
  }));
  const scales = Object.fromEntries(measures.map(([unit, position]) =>
    [`x-${unit}`, { type: "linear", axis: "x", position, min: 0, title: titled(unit) }]));
  const label = ({ dataIndex }) => kernels[dataIndex].cost;
  plot("cost-chart", "bar", { labels: kernels.map(kernelLabel), datasets }, {
    indexAxis: "y", scales: { ...scales, y: { grid: { display: false } } },
    plugins: { legend: { display: false }, tooltip: { callbacks: { label } } },
  });
}

function accuracyTable() {
  const worstColumn = (title, measure) => ({
    title, numeric: true,
    key: (kernel) => kernel[measure] && (kernel[measure].error ?? Infinity),
    cell: ({ [measure]: worst }) => worst && element("span", { title: worst.outcome }, worst.text,
      worst.error !== 0 && span("aside", `at ${worst.outcome.split(":")[0]}`)),
  });
  const name = (kernel) => {
    const dot = element("i", { className: "dot" });
    dot.style.background = kernel.color;
    const inputs = `${kernel.exhaustive ? "all" : "a sweep of"} ${countText(kernel.inputs)} inputs`;
    return span("kernel", dot, kernelLabel(kernel), span("aside", inputs),
      kernel.domain && span("aside", `right within ${kernel.domain}`));
  };
  const contract = (kernel) => element("div", {},
    ...kernel.faults.map((fault) => span("fault", `Likely fault: ${fault}`)),
    kernel.contract && element("code", {}, `contract: ${kernel.contract}`),
    element("div", { className: "aside" }, `As declared: ${kernel.standing}`),
    kernel.specials.length > 0 && element("details", { className: "aside" },
      element("summary", {}, "Special values"),
      ...kernel.specials.map((special) => element("div", {}, special))));
  return sortableTable(find("#accuracy .rows"), [
    { title: "Kernel", key: kernelLabel, cell: name },
    worstColumn("Worst ulp", "ulp"), worstColumn("Worst absolute", "abs"),
    { title: "An element", numeric: true, key: (kernel) => elementCost(kernel) || null,
      cell: (kernel) => kernel.cost },
    { title: "Contract", cell: contract },
  ]);
}

function accuracySection() {
  const [chosen, measure, reach] =
    ["function", "measure", "reach"].map((name) => find(`#accuracy-${name}`));
  const table = accuracyTable();
  let functions = new Map();

  function showChosen() {
    const kernels = (functions.get(chosen.value) ?? []).map((kernel, index) =>
      ({ ...kernel, case: kernel.index, color: palette[index % palette.length] }));
    plotErrorCurves(kernels, measure.value, Number(reach.value));
    plotCosts(kernels);
    table(kernels);
  }
  chosen.onchange = measure.onchange = reach.onchange = showChosen;

  return (rows) => {
    const shown = new Set(rows);
    functions = groupBy(accuracies.filter(({ row }) => shown.has(row)), (each) => each.function);
    const size = (name) => functions.get(name).length;
    const names = [...functions.keys()].sort();
    const before = chosen.value;
    options(chosen, names, (name) => `${name} (${size(name)})`);
    const [fullest] = [...names].sort((a, b) => size(b) - size(a));
    chosen.value = functions.has(before) ? before : fullest;
    showChosen();
  };
}
