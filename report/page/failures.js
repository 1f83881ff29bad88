// A card for each kernel that failed.
function errorMap(text) {
  const lines = text.trimEnd().split("\n").slice(0, 256);
  const width = Math.min(256, Math.max(...lines.map((line) => line.length)));
  const size = Math.max(2, Math.min(14, Math.floor(300 / width), Math.floor(170 / lines.length)));
  const colors = { X: themeColor("fail"), ".": themeColor("line") };
  const map = drawing(width * size, lines.length * size, "Map of the wrong elements", (pen) => {
    lines.forEach((line, y) => [...line.slice(0, width)].forEach((mark, x) => {
      pen.fillStyle = colors[mark] ?? "transparent";
      pen.fillRect(x * size, y * size, size * 0.85, size * 0.85);
    }));
  });
  return element("div", { className: "map" }, map, span("aside", "wrong elements"));
}

function failureDetails(row) {
  const line = (label, text) => text &&
    element("p", {}, span("aside", label), element("code", {}, text));
  return element("div", { className: "instance" },
    element("div", {},
      element("p", {}, badge(row.status, outcomeOf(row)), " ", element("code", {}, row.case), " ",
        span("aside", settingOf(row))),
      row.message && element("p", { className: "message" }, row.message),
      line("Known: ", row.known), line("Smallest: ", row.shrunk), line("From: ", row.source),
      row.note && element("p", {}, span("aside", row.note)),
      row.history && element("div", {},
        element("p", {}, span("aside", `It ${row.history_label}:`)),
        ...row.history.split("\n").map((step) => line("", step)))),
    row.error_map && errorMap(row.error_map),
    row.repro && copyable(row.repro));
}

// The elements of the inputs that a line such as "add f32:3x4 f32:4=1,2,3,4" names.
function inputElements(line) {
  let total = 0;
  for (const [, shape] of line.matchAll(/:([\dx]+)(?=[= ]|$)/g)) {
    total += shape.split("x").reduce((product, size) => product * size, 1);
  }
  return total;
}

// Failures that are not known come first, then those with a tried reproducer, then the smallest.
function inOrder(rows) {
  const sized = rows.map((row) => ({ row, known: Boolean(row.known), untried: Boolean(row.untried),
    size: inputElements(row.case) }));
  return sized.sort((a, b) => a.known - b.known || a.untried - b.untried || a.size - b.size)
    .map(({ row }) => row);
}

function otherFailures(rows) {
  const list = element("div");
  const label = `${countText(rows.length)} more ${rows.length > 1 ? "cases" : "case"}`;
  const ontoggle = () =>
    paged(list, 5, (page) => element("div", {}, ...page.map(failureDetails)))(rows);
  return element("details", { ontoggle }, element("summary", {}, label), list);
}

function failureCard(rows) {
  const [first, ...others] = inOrder(rows);
  const counts = [...groupBy(rows, (row) => (row.known ? "known" : row.status))]
    .map(([status, group]) => `${countText(group.length)} ${status}`);
  // Only a few of a kernel's failures are shrunk, and the first here need not be one of them.
  const [shrunk] = others.filter((row) => row.shrunk && !row.known).map((row) => row.shrunk)
    .sort((a, b) => inputElements(a) - inputElements(b));
  const isSmaller = shrunk && inputElements(shrunk) < inputElements(first.shrunk || first.case);
  const suggestion = rows.find((row) => row.suggestion)?.suggestion;
  return element("article", { className: `failure ${outcomeOf(first)}` },
    element("h3", {}, kernelOf(first), span("aside", counts.join(", "))),
    isSmaller && element("p", {}, span("aside", "Smallest of all: "), element("code", {}, shrunk)),
    failureDetails(first),
    suggestion && element("p", { className: "suggestion" }, suggestion),
    others.length > 0 && otherFailures(others));
}

function failureSection() {
  const show =
    paged(find("#failures .rows"), 5, (page) => element("div", {}, ...page.map(failureCard)));
  const allKnown = (rows) => rows.every((row) => row.known);
  return (rows) => {
    const kernels = [...groupBy(rows.filter(isFailure), kernelOf).values()];
    show(kernels.sort((a, b) => allKnown(a) - allKnown(b)));
  };
}
