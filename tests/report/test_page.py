"""The HTML report, in headless Chromium."""

import json
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1400,1000"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, assay):
        self.browser = browser
        self.assay = assay
        self.url = (assay.folder / "report.html").as_uri()

    def open(self, *arguments):
        self.assay("report", *arguments, "-o", "report.html")
        self.browser.get(self.url)
        self.wait_until("document.body.dataset.readyMs")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait_until(self, condition):
        WebDriverWait(self.browser, 30, 0.05).until(
            lambda b: b.execute_script(f"return {condition}")
        )

    def wait_for(self, selector, texts):
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: self.texts(selector) == texts)

    def sort(self, section, title):
        self.browser.execute_script(
            "arguments[0].click()",
            self.browser.find_element(By.XPATH, f"//*[@id='{section}']//th/button[.='{title}']"),
        )

    def plotted(self, chart):
        self.browser.execute_script("arguments[0].scrollIntoView()", self.find(f"#{chart}"))
        self.wait_until(f"Chart.getChart('{chart}') !== undefined")
        script = """return Chart.getChart(arguments[0]).data.datasets.map(
            (series) => series.data.map((point) => point?.y ?? point))"""
        return self.browser.execute_script(script, chart)

    def requests(self):
        events = [json.loads(e["message"])["message"] for e in self.browser.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        return {each["request"]["url"] for each in sent if each["documentURL"] == self.url}


@pytest.fixture
def page(browser, assay):
    """Every test also checks for a silent console, and that the page loaded nothing else."""
    opened = Page(browser, assay)
    yield opened
    assert browser.get_log("browser") == []
    assert opened.requests() - {"data:,"} == {opened.url}


def cases(*sizes):
    return [f"relu f32:{size} fill=uniform" for size in sizes]


def test_a_run_with_every_field(page, assay):
    page.open(assay.source / "tests" / "report" / "format_1.json")
    assert page.texts("#verdict") == ["Passed"]
    assert page.texts("#tiles dd") == ["1", "0", "1", "1", "1", "2"]
    assert " ".join(page.texts("nav a")) == "Coverage Failures Error Timings Roofline Results Run"
    assert page.find(".cell.known").get_attribute("title") == "relu f32 on neon: 1 known, 1 vacuous"
    assert "seed=7" in page.find(".command code").text
    assert page.find(".map canvas").size == {"width": 42, "height": 28}
    [point], roof = page.plotted("roofline-chart")
    assert (point, max(roof)) == (524.288, 4000)
    assert page.plotted("worst-chart") == [[0.25], [100]]
    assert page.plotted("histogram-chart") == [[0, 0, 0, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 1]]


def test_the_roofline_has_a_line_for_each_ceiling(page, runs):
    ceilings = [
        {"name": "L2", "bytes_per_second": 4e10, "working_set": 1 << 20},
        {"name": "memory", "bytes_per_second": 1e10},
        {"name": "f32", "flops_per_second": 1e11},
        {"name": "f16 matrix", "flops_per_second": 8e11},
    ]
    device = {"name": "GPU", "bytes_per_second": 1e10, "flops_per_second": 1e11}
    result = runs.timed(1, 1000, flops=5e5, bytes=5e3, roofline_share=0.625, limit="f16 matrix")
    page.open(runs.write("run.json", [result], devices=[{**device, "ceilings": ceilings}]))
    assert page.plotted("roofline-chart") == [[500], [10, 100, 100], [40, 800], [800, 800]]


def test_timings_sort_by_value_and_show_speedups(page, runs):
    results = [runs.timed(1, 900), runs.timed(2, 20000), runs.timed(3, 3000)]
    page.open(runs.write("run.json", [*results, runs.timed(2, 5000, backend="opencl")]))
    page.sort("timings", "Time")
    assert page.texts("#timings td code") == cases(2, 2, 3, 1)
    assert page.texts("#timings td:last-child") == ["", "4×", "", ""]
    page.sort("timings", "Time")
    assert page.texts("#timings td code") == cases(1, 3, 2, 2)
    Select(page.find("#reference")).select_by_value("opencl")
    assert page.texts("#speedups") == ["Geometric mean: neon 0.25×."]


def test_an_emulated_time_gets_no_rate_or_speedup(page, runs):
    emulated = runs.timed(1, 9000, emulated=True, flops=100, bytes=100)
    page.open(runs.write("run.json", [emulated, runs.timed(1, 10, backend="opencl")]))
    assert page.texts("#timings th") == ["Case", "Kernel", "Time", "Emulated time", "Speed-up"]
    assert page.texts("#timings td:last-child") == ["", ""]


def test_filters(page, runs):
    results = [runs.result(1), runs.result(22, status="fail"), runs.result(3, backend="opencl")]
    page.open(runs.write("run.json", results))
    assert page.texts("#verdict") == ["Failed"]
    page.find("[name=text]").send_keys("F32:22 relu")
    page.wait_for("#results td code", cases(22))
    page.find("[type=reset]").click()
    page.wait_for("#results td code", cases(1, 22, 3))
    page.find(".cell.pass").click()
    page.wait_for("#results td code", cases(3))
    assert page.texts("#failures .rows") == ["Nothing matches the filter."]


def test_baseline_and_trends(page, runs):
    days = [
        runs.write(f"{day}.json", [runs.timed(1, time)], date=f"2026-01-0{day}")
        for day, time in ((1, 500), (2, 1000), (3, 2000))
    ]
    page.open(days[2], days[0], days[1], "--baseline", days[1])
    assert page.texts("#verdict") == ["Regressed"]
    assert page.texts("#baseline .badge, #baseline td.number") == ["slower", "+100.0%"]
    assert page.plotted("trend-chart") == [pytest.approx([0.25, 0.5, 1])]
    assert page.texts("#trends td.number") == ["+300.0%"]


def test_markup_stays_text(page, runs):
    hostile = "</script><!--<script><img src=x onerror=alert(1)>\"'\\ __proto__"
    names = ["case", "op", "dtype", "backend", "kernel", "message", "repro", "shrunk", "error_map"]
    result = runs.timed(1, 10, status="fail", error_ratio=3) | dict.fromkeys(names, hostile)
    page.open(runs.write("run.json", [result], command=hostile, devices=[hostile]))
    assert page.texts(".message") == [hostile]
    assert page.texts("img") == []


def test_an_empty_run(page, runs):
    page.open(runs.write("run.json", []))
    assert page.texts("#verdict") == ["Nothing ran"]


def test_a_narrow_screen_does_not_scroll_sideways(page, assay):
    metrics = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    page.open(assay.source / "tests" / "report" / "format_1.json")
    width = page.browser.execute_script("return document.documentElement.scrollWidth")
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 380


def test_100000_results_are_all_there(page, runs):
    results = [
        runs.timed(
            i // 2,
            1000 + i,
            samples=3,
            op=f"op{i // 2 % 80}",
            backend=("neon", "opencl")[i % 2],
            error_ratio=i % 997 / 1000,
            flops=1 + i,
            bytes=1 + i % 5000,
        )
        for i in range(100_000)
    ]
    page.open(runs.write("run.json", results))
    print("ready after", page.find("body").get_attribute("data-ready-ms"), "ms")
    assert page.texts("#timings .range") == ["1–20 of 100,000"]
    page.sort("timings", "Time")
    assert page.texts("#timings td code")[0] == "op79 f32:49999 fill=uniform"
    page.find("[name=text]").send_keys(":31415")
    page.wait_for("#timings td code", ["op55 f32:31415 fill=uniform"] * 2)


def test_the_failures_of_a_kernel_are_one_card(page, runs):
    failures = [runs.result(f"{size}x3", status="fail") for size in range(166, 0, -1)]
    failures[0]["shrunk"] = "relu f32:2"
    failures[-1]["known"] = "accepted"
    known = runs.result(1, "add", status="fail", known="accepted")
    page.open(runs.write("run.json", [known, *failures]))
    assert page.texts(".failure h3") == ["neon/relu_f32165 fail, 1 known", "neon/add_f321 known"]
    assert page.texts(".failure:first-child code") == ["relu f32:2", *cases("2x3")]
    page.find(".failure summary").click()
    page.wait_for(".failure details code", cases("3x3", "4x3", "5x3", "6x3", "7x3"))
    assert page.texts(".failure .range") == ["1–5 of 165"]
    page.browser.execute_script("arguments[0].click()", page.find(".failure .pager :last-child"))
    assert page.texts(".failure details code")[0] == "relu f32:8x3 fill=uniform"


def test_a_vacuous_pass_is_counted_apart(page, runs):
    page.open(runs.write("run.json", [runs.result(1), runs.result(2, vacuous=True)]))
    assert page.texts("#tiles div") == ["passed1", "failed0", "vacuous1"]
    assert page.texts("#results .badge") == ["pass", "vacuous"]
    assert page.find(".cell.partial").get_attribute("title").endswith("1 pass, 1 vacuous")
    page.find("[name=text]").send_keys("pass")
    page.wait_for("#results td code", cases(1))


def test_warnings_are_on_the_first_screen_and_stay_text(page, runs, assay):
    (assay.folder / "known.txt").write_text("<img src=x onerror=alert(1)></script> # reason")
    page.open(runs.write("run.json", [runs.result()]), "--known", "known.txt")
    warning = page.find("#warnings li")
    assert warning.text.startswith(
        "known.txt:1: known failure '<img src=x onerror=alert(1)></script>'"
    )
    assert warning.location["y"] < page.find("#coverage").location["y"]
    assert page.texts("img") == []


def test_a_card_shows_a_tried_reproducer_with_its_history(page, runs):
    untried = runs.result(1, status="fail", note="the reproducer was not tried")
    tried = runs.result(9, status="fail", history=["<b>: relu f32:2", "relu f32:3"])
    page.open(runs.write("run.json", [untried, tried]))
    assert page.texts(".failure code") == [*cases(9), *tried["history"]]
    assert "It needs earlier cases in the same worker:" in page.texts(".failure .aside")


def test_accuracy_is_plotted_beside_cost_and_stays_text(page, runs):
    def measured(kernel, ulps, faults, **fields):
        curve = {"x": [-10, 0, 10], "ulp": ulps, "abs": [1e-9, 1e-7, 1e-3]}
        worst = {"error": 8, "x": 10, "got": 33, "expected": 22026}
        accuracy = {"function": "exp f32", "inputs": 3, "curve": curve, "timed_elements": 100}
        accuracy |= {"worst": {"ulp": worst, "abs": worst}, "faults": faults}
        return runs.result(op="exp", kernel=kernel, accuracy=accuracy, **fields)

    native = measured("<b>a</b>", [0.5, 1, 8], [], median_ns=250, suggested_contract="ulp=9")
    emulated = measured(
        "b", [1, 1, "inf"], ["<i>x</i>"], emulated=True, median_ns=9e6, instructions=700
    )
    page.open(runs.write("run.json", [native, emulated]))
    assert page.texts("#verdict") == ["Measured"]
    assert page.plotted("accuracy-chart") == [[0.5, 1, 8], [1, 1, 1e8]]
    assert page.plotted("cost-chart") == [[2.5, None], [None, 7]]
    assert page.texts("#accuracy td:nth-child(4)") == ["2.5 ns", "7 instructions"]
    assert page.texts("#accuracy .fault") == ["Likely fault: <i>x</i>"]
    assert page.texts("#accuracy b") == []
    Select(page.find("#accuracy-measure")).select_by_value("abs")
    page.wait_until("Chart.getChart('accuracy-chart').data.datasets[0].data[0].y === 1e-9")


def test_a_kernel_has_its_suggestion_once(page, runs, assay):
    failures = [runs.result(size, status="fail", suggestion="Try <ulp=8>") for size in (1, 2)]
    page.open(runs.write("run.json", failures), "-o", "summary.md")
    assert page.texts(".failure .suggestion") == ["Try <ulp=8>"]
    assert (assay.folder / "summary.md").read_text().count("Try ") == 1
