function definition(term, ...description) {
  return element("div", {}, element("dt", {}, term), element("dd", {}, ...description));
}

function showHeadline() {
  document.title = `${report.verdict}: ${report.counts} · assay`;
  const moods = { Passed: "good", Failed: "bad", Regressed: "bad" };
  find("#top").className = moods[report.verdict] ?? "unsure";
  find("#verdict").textContent = report.verdict;
  const facts = [context.date?.slice(0, 10), context.commit?.slice(0, 8), backends.join(", "),
    report.comparison && `against the baseline: ${report.comparison.text}`];
  find("#counts").textContent = facts.filter(Boolean).join(" · ");
  find("#warnings").append(...report.warnings.map((warning) => element("li", {}, warning)));

  const counts = countOutcomes(results);
  const tiles =
    [["passed", counts.pass], ["failed", counts.fail], ["known", counts.known],
    ["vacuous", counts.vacuous], ["unsupported", counts.unsupported],
    ["measured", results.filter((row) => costOf(row) || outcomeOf(row) === "measured").length]];
  for (const [name, count] of tiles) {
    const isAlwaysShown = name === "failed" || (name === "passed" && report.verdict !== "Measured");
    if (!count && !isAlwaysShown) continue;
    const tile = definition(name, countText(count));
    if (count) tile.className = name;
    find("#tiles").append(tile);
  }
}

function showFacts() {
  const lengthText = (extension, bits) => bits && `${extension} of ${bits} bits`;
  const deviceText = (device) => [device.name, device.kind, device.driver,
    lengthText("SVE", device.sve_bits), lengthText("SME", device.sme_bits)]
    .filter(Boolean).join(" · ");
  const facts = [["Command", context.command], ["Date", context.date], ["Commit", context.commit],
    ["Seed", context.seed], ["CPU", context.cpu], ["Threads", context.threads],
    ...devices.map((device) => ["Device", deviceText(device)]),
    ["Compiler", context.compiler], ["Version", context.version]];
  find("#facts").append(...facts.filter(([, text]) => text).map(([name, text]) =>
    definition(name, text)));
}

// Every word must occur in the case, the kernel, the status or the layer's name.
function filterOf(form) {
  const { text, ...exact } = Object.fromEntries(new FormData(form));
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const fields = Object.entries(exact).filter(([, value]) => value);
  return (row) => {
    if (!fields.every(([field, value]) => row[field] === value)) return false;
    if (!words.length) return true;
    const line =
      `${row.case} ${kernelOf(row)} ${statusOf(row) ?? row.kind} ${row.name ?? ""} ${row.cpu ?? ""}`;
    const lower = line.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

function start() {
  showHeadline();
  showFacts();

  // A section with nothing to show for the whole run is left out.
  const sections = [
    ["failures", results.some(isFailure), failureSection],
    ["baseline", findings.length > 0, baselineSection],
    ["errors", results.some((row) => row.checked), errorSection],
    ["accuracy", accuracies.length > 0, accuracySection],
    ["timings", results.some(isMeasured), timingSection],
    ["roofline", results.some(isOnRoofline), rooflineSection],
    ["trends", report.history.length > 1, trendSection],
    ["results", results.length > 0, resultSection],
  ];
  if (results.length > 0 && results.every((row) => outcomeOf(row) === "measured")) {
    find("#coverage").remove();
  }
  for (const [id, wanted] of sections) if (!wanted) find(`#${id}`).remove();
  const views = sections.filter(([, wanted]) => wanted).map(([id, , create]) => [id, create()]);
  for (const section of document.querySelectorAll("section")) {
    find("#contents").append(element("a", { href: `#${section.id}` },
      section.querySelector("h2").textContent));
  }

  const form = find("#filters");
  function refresh() {
    const keep = filterOf(form);
    const rows = results.filter(keep);
    for (const [id, show] of views) show(id === "baseline" ? findings.filter(keep) : rows);
  }
  let pending;
  form.oninput = form.onreset = () => {
    clearTimeout(pending);
    pending = setTimeout(refresh, 120);
  };
  form.onsubmit = (event) => event.preventDefault();
  for (const field of ["op", "dtype", "backend"]) {
    options(form.elements[field], ["", ...distinct(results, field).filter(Boolean)],
      (name) => name || `Any ${field}`);
  }

  const choose = (choice) => {
    for (const [field, value] of Object.entries(choice)) form.elements[field].value = value;
    refresh();
    find(find(".failure") ? "#failures" : "#results").scrollIntoView();
  };
  if (find("#matrix")) showMatrix(find("#matrix"), choose);
  refresh();
  // After the first frame, for measuring.
  requestAnimationFrame(() =>
    setTimeout(() => (document.body.dataset.readyMs = Math.round(performance.now()))));
}

start();
