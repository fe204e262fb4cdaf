"""A real browser, and what a page's canvas shows."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# The middle of the pixels of a colour, as shares of the canvas, or null if there are none.
FIND = """([red, green, blue]) => {
  const canvas = document.querySelector("canvas"), { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  let [x, y, count] = [0, 0, 0];
  for (let i = 0; i < data.length; i += 4)
    if (data[i] === red && data[i + 1] === green && data[i + 2] === blue && data[i + 3] === 255)
      [x, y, count] = [x + ((i / 4) % width), y + i / 4 / width, count + 1];
  return count ? [x / count / width, y / count / height] : null;
}"""
BLANK = f"""() => document.title === "Not live." && !({FIND})([34, 34, 34])"""
NOW, AHEAD, LOST = [34, 34, 34], [217, 72, 15], [103, 65, 217]
BASE, STOPPED_ARM = [24, 100, 171], [173, 31, 31]


@contextmanager
def chromium():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    assert path, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@contextmanager
def opened(browser, url, width=480, height=400):
    """Fails if a script does, or if the page asks for anything from elsewhere."""
    page, problems = browser.new_page(viewport={"width": width, "height": height}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith(("data:", url)) or problems.append(r.url))
    page.goto(url)
    try:
        yield page
    finally:
        page.close()
    assert problems == []
