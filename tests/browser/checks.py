"""What every page must pass: axe's WCAG AA rules, and a console without errors."""

from axe_playwright_python.sync_playwright import Axe

WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def assert_accessible(page):
    """Checks the page as it is now, so wait for what it loads late."""
    results = Axe().run(page, options={"runOnly": WCAG_AA, "resultTypes": ["violations"]})
    assert results.violations_count == 0, results.generate_report()


def watch_console(page):
    """A list that gains each script error and console error."""
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    return errors
