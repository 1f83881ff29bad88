// The op × dtype × backend matrix.
function countOutcomes(rows) {
  const counts = { pass: 0, fail: 0, known: 0, unsupported: 0, vacuous: 0, measured: 0 };
  for (const row of rows) ++counts[outcomeOf(row)];
  return counts;
}

function cellKind(counts) {
  if (counts.fail) return "fail";
  if (counts.known) return "known";
  if (!counts.pass) return "unsupported";
  return counts.unsupported || counts.vacuous ? "partial" : "pass";
}

function matrixCell(rows, choose) {
  if (!rows) return element("td", { className: "none" });
  const counts = countOutcomes(rows);
  const kind = cellKind(counts);
  const { op, dtype, backend } = rows[0];
  const parts = Object.entries(counts).filter(([, count]) => count);
  const title =
    `${op} ${dtype} on ${backend}: ${parts.map(([what, n]) => `${n} ${what}`).join(", ")}`;
  const shown = counts.fail || counts.known || counts.pass;
  return element("td", {}, element("button",
    { type: "button", className: `cell ${kind}`, title, onclick: () =>
      choose({ op, dtype, backend }) },
    shown && span("count", shown < 1000 ? String(shown) : `${Math.round(shown / 1000)}k`)));
}

function backendHeading({ backend, dtypes }) {
  const heading = element("th", { colSpan: dtypes.length, className: "backend" }, backend);
  // Its few columns widen to fit the name.
  if (dtypes.length < backend.length / 1.7 && find("#matrix.dense:not(.stacked)")) {
    heading.style.width = `${backend.length}ch`;
  }
  return heading;
}

function matrixTable(ops, columns, choose) {
  const gap = (tag) => element(tag, { className: "gap" });
  const across = (tag, cells) => columns.flatMap((column) => [gap(tag), ...cells(column)]);
  const backendRow = across("th", (column) => [backendHeading(column)]);
  const dtypeRow = across("th", ({ dtypes }) =>
    dtypes.map((dtype) => element("th", { className: "dtype" }, span("", dtype))));
  const opRow = (op) => element("tr", {}, element("th", { scope: "row" }, op),
    ...across("td", ({ dtypes, cells }) =>
      dtypes.map((dtype) => matrixCell(cells.get(op)?.get(dtype), choose))));
  return element("table", {},
    element("thead", {},
      element("tr", {}, element("th", { className: "corner" }), ...backendRow),
        element("tr", {}, element("th"), ...dtypeRow)),
    element("tbody", {}, ...ops.map(opRow)));
}

function showMatrix(parent, choose) {
  // A measurement of accuracy covers nothing.
  const checks = results.filter((row) => outcomeOf(row) !== "measured");
  const byBackend = groupBy(checks, (row) => row.backend);
  const columns = distinct(checks, "backend").map((backend) => {
    const rows = byBackend.get(backend);
    const cells = groupBy(rows, (row) => row.op);
    for (const [op, ofOp] of cells) cells.set(op, groupBy(ofOp, (row) => row.dtype));
    return { backend, dtypes: distinct(rows, "dtype"), cells };
  });
  const ops = distinct(checks, "op");
  const width = columns.reduce((sum, column) => sum + column.dtypes.length, 0);

  // Few columns get room for their counts.
  const roomy = width <= 12;
  parent.className = roomy ? "roomy" : "dense";
  const fitting =
    Math.floor(parent.clientWidth / (160 + 8 * columns.length + width * (roomy ? 38 : 13)));
  if (fitting === 0) {  // a table for each backend, one below the other
    parent.classList.add("stacked");
    parent.append(...columns.map((column) =>
      matrixTable([...column.cells.keys()].sort(), [column], choose)));
    return;
  }
  const each = Math.ceil(ops.length / Math.min(fitting, Math.ceil(ops.length / 8)));
  for (let first = 0; first < ops.length; first += each) {
    parent.append(matrixTable(ops.slice(first, first + each), columns, choose));
  }
}
