"""How soon the dashboard answers in Chromium, on the simulated demo and on a million simulated fields.

A map counts as shown once a field on it answers the mouse. An answer counts once the page has changed
and the browser has drawn its next frame. A page counts once its script has ended and all its parts are there.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import national
from benchmarks.measuring import command, timed
from grazing_core.demo.workflow.build import demo_built
from harness import browser

REPEATS = 5
# A browser takes about this long to open, in which the server reads where the fields lie.
HEAD_START_SECONDS = 3
_WATCH = """selector => {
    const read = () => [...document.querySelectorAll(selector)].map(e => e.innerHTML).join();
    const before = read();
    window.answered = new Promise(done => {
        const check = () => requestAnimationFrame(read() == before ? check : () => done(performance.now()));
        check();
        setTimeout(() => done(Infinity), 10000);
    });
    for (const type of ["keydown", "pointerdown"])
        addEventListener(type, event => { window.asked = event.timeStamp }, {capture: true, once: true});
}"""
_SERIES = ".js-plotly-plot .scatterlayer"
_FIELD = 'input[aria-label*="Field: click the map"]'


def answer_seconds(tab: Any, selector: str, act: Callable[[], object]) -> float:
    tab.evaluate(_WATCH, selector)
    act()
    seconds = tab.evaluate("window.answered.then(at => (at - window.asked) / 1000)")
    browser.settle(tab)
    if seconds == math.inf:
        print("One action got no answer, and counts as the slowest.")
    return float(seconds)


def open_map(tab: Any, address: str) -> None:
    tab.goto(address)
    tab.wait_for_selector(f"{browser.MAP} canvas")
    browser.spot_with_field(tab)


def slider_seconds(tab: Any, address: str) -> float:
    open_map(tab, f"{address}/inspections")
    browser.settle(tab)
    tab.get_by_role("slider").first.focus()
    moves = (
        answer_seconds(tab, '[data-testid="stMetricValue"]', lambda: tab.keyboard.press("ArrowRight"))
        for _ in range(REPEATS)
    )
    return statistics.median(moves)


def click_seconds(tab: Any) -> float:
    spot = browser.spot_with_field(tab, tab.locator(_FIELD).input_value())
    return answer_seconds(tab, _SERIES, lambda: browser.click_map(tab, *spot))


def report(name: str, seconds: float) -> None:
    print(f"{name:<62}{seconds:6.2f} s", flush=True)


def time_demo(chromium: Any, home: Path) -> None:
    for start in ["later start"] if demo_built(home / "demo") else ["first start", "later start"]:
        tab, began = browser.new_tab(chromium), time.perf_counter()
        with browser.server(GRAZING_HOME=str(home)) as address:
            open_map(tab, address)
            report(f"Demo, {start}: from the command to the map", time.perf_counter() - began)
            if start == "first start":
                while demo_built(home / "demo") != "all":
                    time.sleep(1)
                report("Demo, first start: until every page is filled in", time.perf_counter() - began)
            else:
                report("Demo: a slider move", slider_seconds(tab, address))
                open_map(tab, f"{address}/fields")
                browser.settle(tab)
                report(
                    "Demo: a click on a field", statistics.median(click_seconds(tab) for _ in range(REPEATS))
                )
        tab.close()


def time_country(chromium: Any, project: Path) -> None:
    for name, page in (("Overview", ""), ("Fields page", "fields")):
        with browser.server(project, GRAZING_HOME=str(project.parent)) as address:
            time.sleep(HEAD_START_SECONDS)
            tab = browser.new_tab(chromium)
            seconds, _ = timed(partial(open_map, tab, f"{address}/{page}"))
            report(f"Country: the map of the {name}, on a fresh server", seconds)
            browser.settle(tab)
            if page:
                time_closer_look(tab)
                time_other_pages(tab)
            tab.close()


def time_closer_look(tab: Any) -> None:
    seconds, _ = timed(lambda: (browser.zoom_to_fields(tab), browser.spot_with_field(tab, showing=" ha)")))
    report("Country: from the first turn of the wheel to single fields", seconds)
    browser.settle(tab)
    report("Country: a click on a field", statistics.median(click_seconds(tab) for _ in range(REPEATS)))


def time_other_pages(tab: Any) -> None:
    for title in ("Rules", "Model", "Inspections", "Reports", "Data"):
        began = time.perf_counter()
        tab.get_by_test_id("stSidebarNavLink").filter(has_text=title).click()
        tab.locator("h1", has_text=title).wait_for()
        browser.settle(tab)
        report(f"Country: the {title} page", time.perf_counter() - began - browser.SETTLING_SECONDS)
        assert not browser.problems(tab)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which the projects are kept for the next run")
    parser.add_argument("--fields", type=int, default=1_000_000, help="of the country")
    parser.add_argument("--only", choices=["demo", "country"])
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, browser.chromium() as chromium:
        folder = options.keep or Path(scratch)
        report("grazing --help", min(command("--help").seconds for _ in range(3)))
        if options.only != "country":
            time_demo(chromium, folder)
        if options.only != "demo":
            if not (folder / "project").exists():
                national.build(folder, options.fields)
            time_country(chromium, folder / "project")


if __name__ == "__main__":
    main()
