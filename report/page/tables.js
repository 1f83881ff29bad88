// The sections that list rows. Each function returns another, which takes the filtered rows.
const numberColumn = (title, value, text = numberText) => ({
  title, numeric: true,
  key: (row) => value(row) || null,
  cell: (row) => (value(row) ? text(value(row), row) : ""),
});

const caseColumn = {
  title: "Case",
  key: (row) => row.case,
  cell: (row) => span("case", element("code", {}, row.case), span("aside", layerOf(row))),
};

const kernelColumn = {
  title: "Kernel",
  key: kernelOf,
  cell(row) {
    const dot = element("i", { className: "dot" });
    dot.style.background = backendColor(row.backend);
    return element("span", { className: "kernel", title: row.device || "" }, dot, kernelOf(row),
      span("aside", settingOf(row)));
  },
};

function intervalBar(row) {
  const x = (ratio) => 60 + 56 * Math.max(-1, Math.min(1, Math.log2(ratio)));
  const high = row.high || Infinity;
  return drawing(120, 14, `${percentText(row.low || 0)} to ${percentText(high)}`, (pen) => {
    pen.fillStyle = themeColor("line");
    pen.fillRect(59.5, 0, 1, 14);
    pen.fillStyle = themeColor({ slower: "fail", faster: "pass" }[row.kind] ?? "muted");
    pen.fillRect(x(row.low || 0), 6, x(high) - x(row.low || 0), 2);
    pen.arc(x(row.ratio), 7, 3.5, 0, 2 * Math.PI);
    pen.fill();
  });
}

function baselineSection() {
  find("#baseline .lead").textContent = `${report.comparison.text}.`;
  return sortableTable(find("#baseline .rows"), [
    { title: "Verdict", key: (row) => row.index, cell: (row) => badge(row.kind) },
    caseColumn, kernelColumn,
    numberColumn("Change", (row) => row.ratio, percentText),
    { title: "95% interval", cell: (row) => row.ratio && intervalBar(row) },
    { title: "", cell: (row) => span("detail", row.detail?.replace("->", "→")) },
  ], 10);
}

function resultSection() {
  return sortableTable(find("#results .rows"), [
    { title: "Status", key: statusOf, cell: (row) => badge(statusOf(row), outcomeOf(row)) },
    caseColumn, kernelColumn,
    { title: "Error / bound", numeric: true,
      key: (row) => (row.checked ? row.error_ratio || 0 : null),
      cell: (row) => (row.checked ? numberText(row.error_ratio || 0) : "") },
    { title: "", cell: (row) => span("detail", [row.message, row.note,
        row.sampled && `${countText(row.sampled)} elements sampled`].filter(Boolean).join("; ")) },
  ]);
}

const historyOf = (row) => report.history.map((run) => run.values[row.index]);

function sparkline(row) {
  const values = historyOf(row);
  const top = Math.max(...values);
  return drawing(120, 22, "Cost over the runs", (pen) => {
    values.forEach((value, i) => value &&
      pen.lineTo(2 + (116 * i) / (values.length - 1), 21 - (19 * value) / top));
    pen.strokeStyle = backendColor(row.backend);
    pen.lineWidth = 1.5;
    pen.stroke();
  });
}

function trendTable() {
  const drift = (row) => costOf(row) / historyOf(row).find(Boolean);
  const table = sortableTable(find("#trends .rows"), [
    caseColumn, kernelColumn, { title: "History", cell: sparkline },
    numberColumn("Since the first run", drift, percentText),
  ], 10);
  return (rows) => {
    const moved = rows.map((row) => [Math.abs(Math.log(drift(row))), row]);
    table(moved.sort((a, b) => b[0] - a[0]).map(([, row]) => row));
  };
}
