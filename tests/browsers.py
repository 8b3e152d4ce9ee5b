"""Chromium and Firefox behind one small interface, so that a test runs in both.

Playwright drives Chromium. It cannot drive a stock Firefox, which is spoken to in WebDriver BiDi instead.
"""

import base64
import itertools
import json
import re
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

PATIENCE_S = 30  # a busy machine is slow, and nothing here is timed
HELPERS = """() => {
  window.$ = (selector) => document.querySelector(selector);
  window.$$ = (selector) => [...document.querySelectorAll(selector)];
  window.SAYING = "dialog, #banners, #toast, #saved, #unsaved, #tabs, #inspector, #findings";
  window.faults = [];
  addEventListener("error", ({ message }) => faults.push(message));
  addEventListener("unhandledrejection", ({ reason }) => faults.push(`${reason} ${reason?.stack}`));
}"""


class Window:
    """One page, in a profile of its own. A target is a point, or a selector with an optional `:text(words)` ending."""

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (value := self.js(f"(() => {{ try {{ return {condition}; }} catch {{}} }})()")):
            assert time.monotonic() < deadline, (
                condition,
                self.js("[faults, $$(SAYING).map((node) => node.innerText)]"),
            )
            time.sleep(0.05)
        return value

    def find(self, selector):
        """Return the script that gives the element."""
        css, _, words = selector.partition(":text(")
        return f"$$({json.dumps(css)}).find((node) => node.innerText.includes({json.dumps(words[:-1])}))"

    def sees(self, selector):
        self.until(f"{self.find(selector)}.checkVisibility()")

    def lacks(self, selector):
        self.until(f"!{self.find(selector)}?.checkVisibility()")

    def point(self, target):
        if not isinstance(target, str):
            return target
        self.sees(target)
        self.js(f"{self.find(target)}.scrollIntoView({{ block: 'nearest' }})")
        box = self.js(f"{self.find(target)}.getBoundingClientRect()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def delay_answers(self):
        self.js("""window.fetch = ((fetch) => async (...request) => {
          const response = await fetch(...request);
          await new Promise((resolve) => setTimeout(resolve, 250));
          return response;
        })(window.fetch)""")

    def type(self, text):
        self.press(*({"\n": "Enter", "\t": "Tab"}.get(letter, letter) for letter in text))

    def fill(self, selector, text):
        self.js(f"[document.activeElement.blur(), $({json.dumps(selector)}).focus()]")
        self.press("Control+a", "Delete")
        self.type(text)


class ChromiumWindow(Window):
    def __init__(self, browser, size, touch):
        self._page = browser.new_page(viewport={"width": size[0], "height": size[1]}, has_touch=touch)
        self._page.add_init_script(f"({HELPERS})()")

    def goto(self, address):
        self._page.goto(address)

    def js(self, expression):
        return json.loads(self._page.evaluate(f"async () => JSON.stringify(await ({expression})) ?? 'null'"))

    def press(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)

    def click(self, target, count=1):
        self._page.mouse.click(*self.point(target), click_count=count)

    def tap(self, target):
        self._page.touchscreen.tap(*self.point(target))

    def wheel(self, target, down):
        self._page.mouse.move(*self.point(target))
        self._page.mouse.wheel(0, down)

    def screenshot(self):
        return self._page.screenshot()

    def close(self):
        self._page.context.close()


class FirefoxWindow(Window):
    KEYS = {  # noqa: RUF012
        "Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009",
        "Escape": "\ue00c", "PageDown": "\ue00f", "End": "\ue010", "ArrowLeft": "\ue012", "ArrowUp": "\ue013",
        "ArrowRight": "\ue014", "ArrowDown": "\ue015", "Delete": "\ue017",
    }  # fmt: skip

    def __init__(self, ask, size, touch):
        self._ask = ask
        self._profile = ask("browser.createUserContext")["userContext"]
        self._context = ask("browsingContext.create", type="window", userContext=self._profile)["context"]
        ask("script.addPreloadScript", functionDeclaration=HELPERS, contexts=[self._context])
        ask("browsingContext.setViewport", context=self._context, viewport={"width": size[0], "height": size[1]})

    def goto(self, address):
        self._ask("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def js(self, expression):
        expression = f"(async () => JSON.stringify(await ({expression})) ?? 'null')()"
        answer = self._ask(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def press(self, *keys):
        steps = []
        for key in keys:
            held = [self.KEYS.get(name, name) for name in re.split(r"(?<=\w)\+", key)]
            steps += [{"type": "keyDown", "value": value} for value in held]
            steps += [{"type": "keyUp", "value": value} for value in reversed(held)]
        self._perform(type="key", id="keys", actions=steps)

    def click(self, target, count=1, pointer="mouse"):
        x, y = self.point(target)
        presses = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * count
        steps = [{"type": "pointerMove", "x": x, "y": y}, *presses]
        self._perform(type="pointer", id=pointer, parameters={"pointerType": pointer}, actions=steps)

    def tap(self, target):
        self.click(target, pointer="touch")

    def wheel(self, target, down):
        x, y = self.point(target)
        self._perform(
            type="wheel", id="wheel", actions=[{"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": down}]
        )

    def screenshot(self):
        return base64.b64decode(self._ask("browsingContext.captureScreenshot", context=self._context)["data"])

    def close(self):
        self._ask("browser.removeUserContext", userContext=self._profile)

    def _perform(self, **device):
        self._ask("input.performActions", context=self._context, actions=[device])


@contextmanager
def firefox(program, profile):
    """Start Firefox on the loopback address, and give the function that sends it a command."""
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "log.txt").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            deadline = time.monotonic() + 4 * PATIENCE_S
            while not (found := re.search(r"BiDi listening on (ws://\S+)\n", (profile / "log.txt").read_text())):
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.2)
            with connect(found[1] + "/session", max_size=None, proxy=None, ping_interval=None) as socket:
                numbers = itertools.count()

                def ask(method, **parameters):
                    socket.send(json.dumps({"id": next(numbers), "method": method, "params": parameters}))
                    answer = json.loads(socket.recv(4 * PATIENCE_S))
                    assert answer["type"] == "success", answer
                    return answer["result"]

                ask("session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "accept"}})
                yield ask
        finally:
            process.terminate()
