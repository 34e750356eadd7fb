"""Reading a report: its contents without a browser, and its views with one."""

import base64
import json
import re
import zlib

import numpy as np

_SETTLED = """
const done = arguments[0];
const drawn = () => window.Plotly && ![...undrawn].some((each) => each.clientWidth);
const wait = () => (drawn() ? done() : setTimeout(wait, 5));
setTimeout(wait, 5);
"""


def inflated(text):
    return zlib.decompress(base64.b64decode(text))


def contents_in(path):
    return json.loads(
        inflated(re.search(r'id="contents" type="text/plain">(.*?)<', path.read_text("utf-8"))[1])
    )


def pairs_in(contents, places=None):
    if "pairs" not in contents:
        return []
    names, columns = [each["name"] for each in contents["columns"]], contents["pairs"]["columns"]
    every = [(names[x], names[y]) for x, y in zip(columns["x"], columns["y"], strict=True)]
    return every if places is None else [every[place] for place in places]


def pictures_in(contents):
    """For each pair that has one: its axes, its grid of counts, its predictor and its slices' sizes."""
    arrays = {}
    for name, packed in contents["pictures"]["arrays"].items():
        planes = np.frombuffer(inflated(packed["bytes"]), np.uint8).reshape(packed["width"], -1)
        arrays[name] = iter((256 ** np.arange(packed["width"]) @ planes).tolist())
    found, place, pairs = {}, 0, pairs_in(contents)
    for gap in arrays["pairGaps"]:
        axes = [contents["pictures"]["axes"][next(arrays[name])] for name in ("xAxes", "yAxes")]
        grid, cell = np.zeros([len(axis.get("levels") or axis["centres"]) for axis in axes], int), 0
        for _ in range(next(arrays["cellsEach"])):
            grid.flat[cell := cell + next(arrays["cellGaps"])] = next(arrays["counts"])
        slices = [next(arrays["slices"]) for _ in range(next(arrays["slicesEach"]))]
        pair = pairs[place := place + gap]
        found[pair] = {
            "axes": axes,
            "grid": grid,
            "predictor": pair[next(arrays["alongY"])],
            "slices": slices,
        }
    return found


class Reader:
    """Someone at a browser."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, path, view=""):
        self.browser.get(f"{path.as_uri()}#{view}")
        return self.settled()

    def settled(self):
        self.browser.execute_async_script(_SETTLED)
        return self

    def resize(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def click(self, selector):
        self.find(selector).click()
        return self.settled()

    def each(self, selector, expression="each.textContent"):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        return self.browser.execute_script(f"return {shown}.map((each) => {expression})", selector)

    def text(self, selector):
        return " ".join(self.each(selector)).replace("\N{NO-BREAK SPACE}", " ")

    def column(self, heading):
        return self.each(f"#table td[data-label='{heading}']")

    def listed(self):
        return list(zip(self.column("First column"), self.column("Second column"), strict=True))

    def search(self, text):
        (box := self.find("#search")).clear()
        box.send_keys(text)

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)
        return self.settled()

    def back(self):
        self.browser.back()
        return self.settled()

    def lines(self, selector="#detail .pair > figure .chart"):
        """The fitted lines of the first such chart, as they lie on the page: (across, up) for each end."""
        trace = self.each(selector, "({x: each.data.at(-1).x, y: each.data.at(-1).y})")[0]
        return np.array([point for point in zip(trace["x"], trace["y"], strict=True) if point[0] is not None])
