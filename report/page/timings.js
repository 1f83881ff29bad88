// The table of timings.

// Over the reference backend's best kernel for the same case, measured in the same way.
function speedupsOver(reference, measured) {
  const key = (row) => `${isTimed(row)} ${row.cold} ${Math.max(row.threads || 1, 1)} ${row.case}`;
  const anyThreads = (row) => `${isTimed(row)} ${row.cold} ${row.case}`;
  const best = new Map();
  const speedups = new Map();
  if (!measured.some((row) => row.backend !== reference)) return speedups;
  for (const row of measured) {
    if (row.backend !== reference || !costOf(row)) continue;
    for (const name of [key(row), anyThreads(row)]) {
      best.set(name, Math.min(best.get(name) ?? Infinity, costOf(row)));
    }
  }
  for (const row of measured) {
    if (row.backend === reference || !costOf(row)) continue;
    const cost = best.get(key(row)) ?? best.get(anyThreads(row));
    if (cost) speedups.set(row, cost / costOf(row));
  }
  return speedups;
}

function limitMeter(share, row) {
  const level = element("i");
  level.style.width = `${Math.min(100, share * 100)}%`;
  return element("span", { className: share > 1 ? "share over" : "share", title: row.note || "" },
    `${Math.round(share * 100)}%`, span("meter", level));
}

function timingSection() {
  const measured = results.filter(isMeasured);
  const select = find("#reference");
  options(select, distinct(measured, "backend"));
  select.value = (measured.find(isTimed) ?? measured[0]).backend;
  find("#timings .lead").hidden = select.length < 2;

  let speedups = speedupsOver(select.value, measured);
  let filtered = [];
  const columns = [
    numberColumn("Time", (row) => isTimed(row) && row.median_ns, (time, row) => span("",
      durationText(time), row.spread && span("aside", ` ±${(row.spread * 100).toFixed(1)}%`))),
    numberColumn("Instructions", (row) => row.instructions, countText),
    numberColumn("Emulated time", (row) => row.emulated && !row.instructions && row.median_ns,
      durationText),
    numberColumn("GFLOP/s", (row) => rateOf(row, "flops")),
    numberColumn("GB/s", (row) => rateOf(row, "bytes")),
    numberColumn("Of limit", (row) => isTimed(row) && row.roofline_share, limitMeter),
    numberColumn("Wall", (row) => !row.emulated && row.wall_ns, durationText),
    numberColumn("Python", (row) => row.python_ns, durationText),
    numberColumn("Memory", (row) => row.device_bytes || row.workspace_bytes, bytesText),
    numberColumn("Prepare", (row) => !row.emulated && row.prepare_ns, durationText),
  ].filter((column) => measured.some(column.key));
  if (select.length > 1) {
    columns.push(numberColumn("Speed-up", (row) => speedups.get(row),
      (factor) => span(factor < 1 ? "behind" : "ahead", `${numberText(factor)}×`)));
  }
  const table = sortableTable(find("#timings .rows"), [caseColumn, kernelColumn, ...columns]);

  function show(rows) {
    filtered = rows.filter(isMeasured);
    table(filtered);
    const compared = groupBy(filtered.filter((row) => speedups.has(row)), (row) => row.backend);
    const means = [...compared].map(([backend, group]) =>
      `${backend} ${numberText(geometricMean(group.map((row) => speedups.get(row))))}×`);
    find("#speedups").textContent = means.length ? `Geometric mean: ${means.join(", ")}.` : "";
  }
  select.onchange = () => {
    speedups = speedupsOver(select.value, measured);
    show(filtered);
  };
  return show;
}
