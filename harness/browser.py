"""The dashboard on loopback, and Chromium to look at it."""

import math
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # Only the maps need the emulated graphics card, which draws the rest of a page several times slower.
    "--disable-gpu-compositing",
    # A page is open too briefly to repay optimising its scripts, collecting its garbage or preparing shaders.
    "--js-flags=--no-maglev --no-turbofan --min-semi-space-size=64 --initial-old-space-size=1024",
    "--disable-angle-features=warmUpPipelineCacheAtLink,supportsGraphicsPipelineLibrary",
    "--disable-gpu-rasterization",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    # Requests to other hosts are recorded, and never sent.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
MAP = '[data-testid="stDeckGlJsonChart"]'
SETTLING_SECONDS = 0.3
_QUIET = """milliseconds => {
    const busy = !document.querySelector('[data-testid=stApp][data-test-script-state=notRunning]')
        || document.querySelector('[data-testid=stMain] [data-testid=stSkeleton]')
    window.quietSince = busy ? null : window.quietSince ?? performance.now()
    return !busy && performance.now() - window.quietSince >= milliseconds
}"""
_NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def chromium_path():
    return os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(project=None, port=None, **environment):
    """Yields the address of a fresh `grazing app`."""
    port = port or free_port()
    line = [sys.executable, "-m", "grazing_core", "app", "--no-browser", f"--port={port}"]
    process = subprocess.Popen([*line, *([str(project)] if project else [])], env=os.environ | environment)
    try:
        while True:
            assert process.poll() is None, "the server stopped"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)
        yield browser
        browser.close()


def new_tab(browser, width=1440, height=900, theme="light", scale=1):
    """A tab whose `outside` lists every request to another host. A `scale` below 1 draws quicker."""
    size = {"width": width, "height": height}
    tab = browser.new_page(
        viewport=size, color_scheme=theme, device_scale_factor=scale, reduced_motion="reduce"
    )
    tab.set_default_timeout(120_000)
    tab.outside = []

    def note(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.hostname not in ("127.0.0.1", "localhost"):
            tab.outside.append(request.url)

    tab.context.on("request", note)
    tab.on("websocket", note)
    return tab


def settle(tab):
    """Wait until the page's script has finished and all that it sent is drawn."""
    tab.wait_for_selector("h1")
    tab.evaluate("window.quietSince = null")
    tab.wait_for_function(_QUIET, arg=SETTLING_SECONDS * 1000, polling=30)


def problems(tab):
    """The tracebacks on the page."""
    return tab.locator('[data-testid="stException"]').all_inner_texts()


def _pixel(box, across, down):
    """A whole pixel, as a mouse gives. Between two, a hover can find a field's edge that a click misses."""
    return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])


def click_map(tab, across=0.5, down=0.5, number=0):
    """deck.gl picks what is under a resting mouse."""
    chart = tab.locator(MAP).nth(number)
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    point = _pixel(box, across, down)
    tab.mouse.move(*point)
    chart.locator(".deck-tooltip").wait_for()
    # A press of over 250 ms is no click, and picking takes longer on a busy computer: hold the clock.
    tab.evaluate("() => { const now = Date.now(); window.realNow = Date.now; Date.now = () => now }")
    tab.mouse.click(*point)
    tab.evaluate("() => { Date.now = window.realNow }")


def spot_with_field(tab, other_than="", showing=""):
    """A place on the first map, as shares of its width and height, with a tooltip that has those words."""
    box, tip = tab.locator(MAP).first.bounding_box(), tab.locator(".deck-tooltip").first
    for step in range(200):
        across, down = 0.3 + step * 0.0618 % 0.4, 0.3 + step * 0.0271 % 0.4
        tab.mouse.move(*_pixel(box, across, down))
        tab.evaluate(_NEXT_FRAME)
        if tip.is_visible() and showing in (words := tip.inner_text()) and words.split()[0] != other_than:
            return across, down
    raise AssertionError("the map shows no field")


def zoom_to_fields(tab, km=8):
    """Turn the mouse's wheel over the first map until it is about so many kilometres across."""
    legend = tab.locator(".legend").first
    before = legend.inner_text()
    across = float(re.search(r"([\d,.]+) km across", before)[1].replace(",", ""))
    tab.mouse.move(*_pixel(tab.locator(MAP).first.bounding_box(), 0.5, 0.5))
    # deck.gl doubles the scale, at most, for each turn.
    for _ in range(math.ceil(math.log2(across / km))):
        tab.mouse.wheel(0, -1000)
        tab.evaluate(_NEXT_FRAME)
    tab.wait_for_function(
        r"km => parseFloat(document.querySelector('.legend small').innerText.replace(',', '')) < km",
        arg=2 * km,
    )


def contrast(text):
    """WCAG's ratio between a locator's text, faded as it is drawn, and the page."""
    return text.evaluate(
        """element => {
        const channels = colour => colour.match(/[\\d.]+/g).map(Number)
        const page = channels(getComputedStyle(document.querySelector('.stApp')).backgroundColor).slice(0, 3)
        let [red, green, blue, opacity = 1] = channels(getComputedStyle(element).color)
        for (let at = element; at; at = at.parentElement) opacity *= getComputedStyle(at).opacity
        const ink = [red, green, blue].map((value, n) => opacity * value + (1 - opacity) * page[n])
        const linear = value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4
        const weights = [0.2126, 0.7152, 0.0722]
        const light = colour => colour.reduce((sum, value, n) => sum + weights[n] * linear(value / 255), 0.05)
        return Math.max(light(ink) / light(page), light(page) / light(ink))
    }"""
    )


def out_of_view(tab):
    """The words of the page's controls that reach past its right edge."""
    return tab.evaluate(
        """[...document.querySelectorAll('.stMain :is(button, label, [role=combobox], [role=tab])')]
        .filter(control => control.getBoundingClientRect().right > innerWidth)
        .map(control => control.innerText || control.ariaLabel)"""
    )
