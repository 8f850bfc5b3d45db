"""How long the flow explorer takes to answer a slider, against one frame of a 60 Hz screen.

    python run.py build && python -m benchmarks.repaint

Chromium's own counter gives the time that its main thread spends on each step of a slider: the
figure's script, style, layout and paint. There is no GPU. The last row shows what a step costs on
this machine before anything is drawn.
"""

import statistics

from playwright.sync_api import Page

from benchmarks.common import hardware, markdown_table
from tools import ROOT, browser

FRAME_MS = 16
SWEEPS = 5  # one has so few steps that its three slowest decide the 95th percentile
AXES = ("B", "S", "H", "V", "L", "Nh")
_STEP = """(slider, place) => new Promise((done) => {
  slider.value = place;
  slider.dispatchEvent(new Event("input"));
  requestAnimationFrame(() => setTimeout(done)); // after the frame is painted
})"""


def sweep(page: Page, axis: str) -> list[float]:
    """Milliseconds for each step of one slider, from end to end and back."""
    counters = page.context.new_cdp_session(page)
    counters.send("Performance.enable")

    def busy() -> float:
        metrics = counters.send("Performance.getMetrics")["metrics"]
        return next(1000 * m["value"] for m in metrics if m["name"] == "TaskDuration")

    slider = page.query_selector(f'[data-slider="{axis}"]')
    assert slider
    last, times = int(slider.get_attribute("max") or 0), []
    for place in [*range(last), *range(last, 0, -1)]:
        before = busy()
        slider.evaluate(_STEP, place)
        times.append(busy() - before)
    return times


def main() -> None:
    rows = []
    with browser.launch() as chromium:
        for axis, drawn in [*((axis, True) for axis in AXES), ("B", False)]:
            page = browser.new_page(chromium, "light", [])
            page.goto((ROOT / "_build" / "html" / "index.html").as_uri())
            page.locator(".t2l-FlowExplorer").evaluate("e => e.scrollIntoView()")
            if not drawn:
                page.add_style_tag(content=".t2l-stage { display: none }")
            sweep(page, axis)  # to warm up
            times = [ms for _ in range(SWEEPS) for ms in sweep(page, axis)]
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            name = axis if drawn else f"{axis}, with the drawing hidden"
            rows.append([name, f"{median:.1f}", f"{slow:.1f}", f"{median / FRAME_MS:.2f}"])
            page.close()
        header = ["Slider", "Median, ms", "95th percentile, ms", f"Median / {FRAME_MS} ms"]
        print(markdown_table(header, rows), hardware(f"Chromium {chromium.version}"), sep="\n\n")


if __name__ == "__main__":
    main()
