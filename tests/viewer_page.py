"""The viewer, used as a person would: by the mouse and the keyboard, and by what is on the screen."""

import contextlib
import os
from pathlib import Path

from chromium import in_page
from harness import wait_for


class ViewerPage:
    def __init__(self, driver):
        self.driver = driver
        self.corner = (0, 0)  # of the frame that the viewer is in

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        self.corner = (0, 0)
        for frame in self.driver.find_elements("css selector", "iframe"):
            self.corner = (frame.rect["x"], frame.rect["y"])
            self.driver.switch_to.frame(frame)
        wait_for(lambda: self.find_all("body[aria-busy=false]"))
        return self

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        """What shows there, or "" if it is hidden."""
        return self.driver.execute_script(in_page("text"), selector)

    def facts(self, selector):
        return dict(self.driver.execute_script(in_page("facts"), selector))

    def rows(self, within="#table"):
        return self.driver.execute_script(in_page("rows"), f"{within} tbody tr")

    def boxes(self):
        return self.driver.execute_script(in_page("boxes"))

    def box(self, name):
        """The widest of that name."""
        found = [box for box in self.boxes() if box["name"] == name]
        assert found, f"no box is named {name}"
        return max(found, key=lambda box: box["right"] - box["left"])

    def colour(self, box):
        """Red, green, blue and opacity."""
        return self.driver.execute_script(in_page("colour"), box["left"] + 2, box["y"] - 9)

    def mouse(self, *steps):
        """Each step is a point to move to, or the name of an action of the button."""
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self.driver, duration=0)
        for step in steps:
            if isinstance(step, str):
                getattr(actions.pointer_action, step)()
            else:
                actions.pointer_action.move_to_location(self.corner[0] + step[0], self.corner[1] + step[1])
        actions.perform()

    def hover(self, box):
        self.mouse(((box["left"] + box["right"]) / 2, box["y"]))
        return self.text("#tooltip")

    def click_box(self, name):
        self.hover(self.box(name))
        self.mouse("click")

    def drag_on_strip(self, start, end):
        """Both are shares of its width."""
        strip = self.driver.execute_script('return document.getElementById("strip").getBoundingClientRect()')
        points = [(strip["x"] + strip["width"] * share, strip["y"] + 20) for share in (start, end)]
        self.mouse(points[0], "pointer_down", points[1], "pointer_up")

    def click(self, text, within="body"):
        from selenium.common.exceptions import StaleElementReferenceException

        def try_once():
            with contextlib.suppress(StaleElementReferenceException):  # a live page has drawn it anew
                self.driver.execute_script(in_page("button"), text, within).click()
                return True

        wait_for(try_once)
        wait_for(lambda: not self.find_all("body.loading"))  # other frames, with which all is drawn anew

    def choose(self, menu, text):
        from selenium.webdriver.support.select import Select

        Select(self.find_all(f'select[data-key="{menu}"]')[0]).select_by_visible_text(text)

    def choices(self, menu):
        return [option.text for option in self.find_all(f'select[data-key="{menu}"] option')]

    def press(self, *keys):
        """A key is a character, or a name such as "ESCAPE"; other text is typed."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def keep_picture(self, name):
        if folder := os.environ.get("CUFLAME_TEST_KEEP"):
            path = str(Path(folder, f"{name}.png"))
            self.driver.execute_script("scrollTo(0, 0)")
            is_short = self.driver.execute_script("return document.body.offsetHeight < innerHeight")
            (self.find_all("body")[0].screenshot if is_short else self.driver.save_screenshot)(path)
