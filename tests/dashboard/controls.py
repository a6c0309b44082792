"""Finds things on a page as a reader does."""


def press(within, label):
    within.locator("button, a.button").get_by_text(label, exact=True).click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def rows(page):
    return page.locator("tbody tr")
