"""Dask's Profile page in headless Chromium."""

from contextlib import contextmanager

from chromium import chromium, in_page
from harness import wait_for


class ProfilePage:
    def __init__(self, driver):
        self.driver = driver

    def boxes(self):
        return self.driver.execute_script(in_page("bokehBoxes"))

    def box(self, name):
        """The widest of that name, once there is one."""
        wait_for(lambda: any(box["name"] == name for box in self.boxes()))
        return max(
            (box for box in self.boxes() if box["name"] == name), key=lambda box: box["right"] - box["left"]
        )

    def callers(self, box):
        middle = (box["left"] + box["right"]) / 2
        return [
            each
            for each in self.boxes()
            if each["left"] < middle < each["right"] and each["level"] < box["level"]
        ]

    def choose(self, key):
        from selenium.webdriver.support.select import Select

        (menu,) = self.driver.execute_script(in_page("findDeep"), "select")
        Select(menu).select_by_visible_text(key)

    def choose_once_there(self, key):
        self.box("[GPU] device time (overlaps host time)")
        wait_for(
            lambda: any(
                key in menu.text for menu in self.driver.execute_script(in_page("findDeep"), "select")
            )
        )
        self.choose(key)

    def drawn_names(self):
        return self.driver.execute_script(in_page("bokehNames"))

    def tooltip(self, box):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        def text():
            actions = ActionBuilder(self.driver)
            actions.pointer_action.move_to_location(box["x"] + 1, box["y"]).move_to_location(
                box["x"], box["y"]
            )
            actions.perform()
            return " ".join(
                each.text for each in self.driver.execute_script(in_page("findDeep"), ".bk-tooltip-content")
            )

        wait_for(lambda: box["name"] in text())
        return text()


@contextmanager
def profile_page(client):
    with chromium() as driver:
        driver.get(client.dashboard_link.replace("/status", "/profile"))
        yield ProfilePage(driver)
