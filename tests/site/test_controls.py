"""Every control of every figure, found here and used by touch, keyboard, paste and input method.

A finger uses them all. Of controls that are built alike in the same place, such as a row of
buttons, the keyboard uses the first, and any that a phone does not show.
"""

import json
from contextlib import suppress

import pytest

from tests.figure_pages import first_pages

# A control's key is its kind, its name and its place among those with the same name. Digits and
# tokens are left out of names, since they change with the figure. Of the shapes that answer only to
# a pointer, such as the cells of a table, one of each kind stands for all.
CONTROLS = r"""(root) => {
  const found = {}, counts = {};
  for (const el of root.querySelectorAll("*")) {
    const focusable = el.matches("button, input, select, textarea, summary, [tabindex]");
    if (!(focusable || el.onclick || el.onpointerdown)) continue;
    if (!el.checkVisibility() || el.disabled) continue;
    // A choice that is on show with no alternative beside it is only a label.
    const noRival = (one) => one === el || !one.checkVisibility();
    const chosen = el.matches("[data-choice][aria-pressed=true]");
    if (chosen && [...el.parentNode.children].every(noRival)) continue;
    const kind = !focusable ? "shape"
      : el.matches("[role=spinbutton], [type=number]") ? "number"
      : el.matches("[type=range]") ? "slider"
      : el.matches("button, summary, [type=checkbox]") ? "button"
      : el.matches("select") ? "menu"
      : el.matches("[readonly]") ? "output"
      : el.matches("input, textarea") ? "text"
      : el.matches("[role=application]") || el.onkeydown ? "drawing" : "region";
    const names = ["name", "data-slider", "data-choice", "data-handle"];
    const name = names.map((one) => el.getAttribute(one)).find(Boolean) ??
      (el.matches(".t2l-ranked") ? "token" : null) ??
      (el.ariaLabel ?? (focusable ? el.textContent : el.localName))
        .replace(/[-−\d.,]+/g, "").slice(0, 20);
    const key = `${kind} ${name}`;
    counts[key] = (counts[key] ?? 0) + 1;
    found[kind === "shape" ? key : `${key} #${counts[key]}`] = el;
  }
  return found;
}"""
# How a control is built: its attributes' names, and what it is in.
BUILD = """(el) => {
  const build = [el.localName, el.type, el.tabIndex, el.inputMode, ...el.getAttributeNames()];
  while (!(el = el.parentElement).matches(".t2l-figure")) {
    build.push(el.localName, el.getAttribute("class"), Boolean(el.onkeydown));
  }
  return build.join();
}"""
# What a reader can see of the figure, less the tooltip. A box's own text is not in the markup.
LOOK = """(root) => [...root.querySelectorAll(".t2l-figure > :not(.t2l-tip)")]
  .map((part) => part.innerHTML.replace(/ aria-value(now|text)="[^"]*"/g, "")).join()"""
# Running a figure's script again is much quicker than loading its page again.
AFRESH = """(root) => new Promise((onload) => {
  history.replaceState = () => {};
  const { src } = document.querySelector(`script[src*="/${root.dataset.t2lFigure}.js"]`);
  document.head.append(Object.assign(document.createElement("script"), { src, onload }));
}).then(() => {})"""


class Fault(Exception):
    pass


class NoEffect(Fault):
    """Perhaps only in this state of the figure."""


class Reader:
    """Uses each control of one figure. A subclass has a method for each kind of control."""

    def __init__(self, figure):
        self.figure, self.page, self.keys = figure, figure.page, figure.page.keyboard
        self.root = figure.root.element_handle()
        self.browser = self.page.context.new_cdp_session(self.page)
        self.file_requests = []
        self.used, self.revealing = set(), set()  # keys: all, and those that showed new controls
        self.page.on("filechooser", lambda chooser: self.file_requests.append(chooser))

    def look(self):
        return self.root.evaluate(LOOK), len(self.file_requests)

    def changes(self, what, *actions):
        """One of `actions`, tried in turn, must change the figure."""
        before = self.look()
        for action in actions:
            action()
            if self.look() != before:
                return
        raise NoEffect(f"{what} does nothing")

    def key(self, name):
        return lambda: self.keys.press(name)

    def pause(self):
        """The request for a file comes a moment after the press."""
        self.page.evaluate("new Promise((done) => requestAnimationFrame(done))")

    def holds(self, box, text, how):
        if (found := box.input_value()) != text:
            raise Fault(f"{how} {text!r} gives {found!r}")

    def focused(self, control):
        return control.evaluate("(el) => el === document.activeElement")

    def find(self, key):
        script = f"(root, key) => ({CONTROLS})(root)[key]"
        if control := self.root.evaluate_handle(script, key).as_element():
            return control
        raise NoEffect("it is not there")

    def present(self):
        """The key of each control on show, with its build."""
        pairs = f"Object.entries(({CONTROLS})(root)).map(([key, el]) => [key, ({BUILD})(el)])"
        return dict(json.loads(self.root.evaluate(f"(root) => JSON.stringify({pairs})")))

    def start(self, presses):
        """The figure as the page first shows it, and then after these buttons."""
        self.root.evaluate(AFRESH)
        for key in presses:
            self.find(key).evaluate("(button) => button.click()")

    def use(self, key):
        getattr(self, key.split()[0])(self.find(key))

    def use_after(self, presses, key):
        """If it has nothing to do, as with Back at the first step, press another button first."""
        try:
            self.start(presses)
            return self.use(key)
        except NoEffect:
            self.start(presses)
            present = list(self.present())
            others = [other for other in present if other.startswith("button") and other != key]
            here = present.index(key) if key in present else 0
            for other in sorted(others, key=lambda other: abs(present.index(other) - here - 0.1)):
                with suppress(NoEffect):
                    self.start([*presses, other])
                    self.use(key)
                    return presses.append(other)
            raise

    def is_repeat(self, key, build):
        """Whether using this control would show nothing new."""
        return False

    def faults(self):
        """Each control starts from a fresh figure. What a button brings to light joins the list."""
        self.start([])
        queue, faults = [(key, build, []) for key, build in self.present().items()], []
        assert queue, "No control was found."
        name = self.figure.root.get_attribute("data-t2l-figure")
        for key, build, presses in queue:
            if self.is_repeat(key, build):
                continue
            try:
                self.use_after(presses, key)
            except Fault as fault:
                faults.append(f"{name}, {type(self).__name__}, {key} after {presses}: {fault}")
                continue
            self.used.add(key)
            if key.startswith("button"):
                known = {entry[0] for entry in queue}
                found = [entry for entry in self.present().items() if entry[0] not in known]
                queue += [(*entry, [*presses, key]) for entry in found]
                if found:
                    self.revealing.add(key)
        return faults

    def another_number(self, box):
        """A neighbour of the box's number, within its limits."""
        text, high = box.evaluate("(el) => [el.value, el.ariaValueMax ?? el.max]")
        number = float(text) + (-1 if high and float(text) + 1 > float(high) else 1)
        return f"{number:.12g}"

    def enters(self, box, text, how, enter):
        """Put `text` in place of the box's own. It must arrive, and the figure must answer."""
        submit = [self.key("Enter")] if box.evaluate("(el) => el.matches('input')") else []
        self.keys.press("ControlOrMeta+a")
        with suppress(NoEffect):
            self.changes(how, lambda: enter(text), *submit)
            return self.holds(box, text, how)
        self.holds(box, text, how)
        raise NoEffect(f"{how} {text!r} does nothing")


class Keyboard(Reader):
    def __init__(self, figure, finger):
        super().__init__(figure)
        self.touched, self.builds = finger.used - finger.revealing, set()

    def is_repeat(self, key, build):
        kind = key.split()[0]
        again = kind in ("button", "slider", "number") and build in self.builds
        self.builds.add(build)
        return kind == "shape" or (again and key in self.touched)

    def use(self, key):
        control = self.find(key)
        control.focus()
        self.keys.press("Tab")
        if self.focused(control):
            raise Fault("Tab cannot leave it")
        self.keys.press("Shift+Tab")
        if not self.focused(control):
            raise Fault("Tab does not reach it")
        getattr(self, key.split()[0])(control)

    def composes(self, box, spelling, text):
        """An input method shows its letters in the box, and then puts `text` in their place."""
        self.keys.press("ControlOrMeta+a")
        for end in range(1, len(spelling) + 1):
            shown = {"text": spelling[:end], "selectionStart": end, "selectionEnd": end}
            self.browser.send("Input.imeSetComposition", shown)
        self.holds(box, spelling, "spelling")
        self.keys.insert_text(text)
        self.holds(box, text, "composing")

    def number(self, box):
        self.enters(box, self.another_number(box), "typing", self.keys.type)
        self.changes("an arrow key", self.key("ArrowDown"), self.key("ArrowUp"))
        self.enters(box, "−１", "pasting", self.figure.paste_here)
        if box.get_attribute("aria-valuenow") != "-1":
            raise Fault("pasting −１ does not give minus one")
        self.composes(box, "er", "２")

    def text(self, box):
        original = box.input_value()
        self.enters(box, "7, 3", "typing", self.keys.type)
        self.enters(box, original or "９", "pasting", self.figure.paste_here)
        self.composes(box, "cha", "茶")

    def slider(self, _):
        self.changes("an arrow key", self.key("ArrowRight"), self.key("ArrowLeft"))

    def button(self, _):
        self.changes("Space", self.key("Space"), self.pause)

    def menu(self, _):
        self.changes("an arrow key", self.key("ArrowDown"), self.key("ArrowUp"))

    def drawing(self, _):
        sides = ("Right", "Left", "Down", "Up")
        self.changes("an arrow key", *(self.key(f"Arrow{side}") for side in sides))

    def output(self, box):
        self.page.context.grant_permissions(["clipboard-read"])
        self.keys.press("ControlOrMeta+c")
        self.holds(box, self.page.evaluate("navigator.clipboard.readText()"), "copying")

    def region(self, _):
        """It takes the focus only so that the browser can scroll it."""


class Finger(Reader):
    def point(self, control, across=0.5):
        """Where to touch it, once it is on the screen."""
        return control.evaluate(
            """(el, across) => {
              el.scrollIntoView({ block: "center", behavior: "instant" });
              const { left, top, width, height } = el.getBoundingClientRect();
              return [left + across * width, top + height / 2];
            }""",
            across,
        )

    def tap(self, control, across=0.5):
        return lambda: self.page.touchscreen.tap(*self.point(control, across))

    def drag(self, control):
        def act():
            x, y = self.point(control)
            for kind, by in (("touchStart", 0), ("touchMove", 20), ("touchMove", 40)):
                touch = {"type": kind, "touchPoints": [{"x": x - by, "y": y}]}
                self.browser.send("Input.dispatchTouchEvent", touch)
            self.browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        return act

    def output(self, control):
        self.tap(control)()
        if not self.focused(control):
            raise Fault("a tap does not focus it")

    def writes(self, box, text):
        """A phone's keyboard inserts text, and names no key."""
        self.output(box)
        self.enters(box, text, "writing", self.keys.insert_text)

    def number(self, box):
        low, pad = box.evaluate("(el) => [el.ariaValueMin ?? -1, el.inputMode]")
        if float(low) < 0 and pad in ("numeric", "decimal"):
            raise Fault("its keyboard has no minus")
        self.writes(box, self.another_number(box))

    def text(self, box):
        self.writes(box, "5, 2")

    def slider(self, slider):
        self.changes("a tap", *(self.tap(slider, across) for across in (0.35, 0.05, 0.95)))

    def button(self, button):
        self.changes("a tap", self.tap(button), self.pause)

    def menu(self, menu):
        self.tap(menu)()
        if not menu.evaluate("(el) => el.matches(':open')"):
            raise Fault("a tap does not open it")
        self.keys.press("Escape")

    def drawing(self, drawing):
        taps = [self.tap(drawing, across) for across in (0.5, 0.3, 0.8)]
        self.changes("a tap or a drag", *taps, self.drag(drawing))

    shape = drawing

    def region(self, _):
        """The browser itself scrolls it."""


@pytest.mark.parametrize(("name", "page"), first_pages().items())
def test_every_control_answers_to_keys_paste_tab_and_touch(open_figure, name, page):
    figure = open_figure(page, name, "narrow", has_touch=True)
    finger = Finger(figure)
    faults = finger.faults()
    figure.page.set_viewport_size({"width": 1280, "height": 900})
    faults += Keyboard(figure, finger).faults()
    assert not faults, "\n".join(faults)
