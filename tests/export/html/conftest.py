"""Real browsers. `browse` gives each of them behind the same few actions."""

import base64
import shutil

import pytest
from playwright.sync_api import sync_playwright
from shared import unavailable

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WIDTH, HEIGHT = 1280, 900


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"{names[0]} is not on PATH")


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(WIDTH, HEIGHT)
        yield driver


class Chromium:
    def __init__(self, browser):
        self.page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        self.go, self.run, self.click, self.back = (
            self.page.goto,
            self.page.evaluate,
            self.page.click,
            self.page.go_back,
        )

    def type(self, selector, text):
        self.page.fill(selector, "")
        self.page.locator(selector).press_sequentially(text)

    def until(self, condition):
        self.page.wait_for_function(condition, timeout=10_000)

    def pdf(self):
        return self.page.pdf(prefer_css_page_size=True)


class Firefox:
    def __init__(self, driver):
        self.driver, self.go, self.back = driver, driver.get, driver.back

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        field = self.driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(text)

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 10, 0.1).until(lambda _: self.run(condition))

    def pdf(self):
        from selenium.webdriver.common.print_page_options import PrintOptions

        options = PrintOptions()
        options.set_page_size(PrintOptions.A4)
        return base64.b64decode(self.driver.print_page(options))


@pytest.fixture(params=[Chromium, Firefox])
def browse(request, tmp_path):
    """Open a rule set's report."""
    browser = request.param(request.getfixturevalue(request.param.__name__.lower()))

    def open_report(rules):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(rules.to_html(), "utf-8")
        browser.go(path.as_uri())
        return browser

    return open_report
