"""axe-core on the open page, in both themes. The script comes from a wheel that bundles it."""

from importlib.resources import files

_RUN = """async (options) => (await axe.run(document, {...options, resultTypes: ["violations"]}))
  .violations.flatMap(({id, nodes}) => nodes
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({html, failureSummary}) => `${id}: ${html.slice(0, 200)} ${failureSummary}`))"""
_SCHEME = "getComputedStyle(document.querySelector('.stApp')).colorScheme"


def serious_findings(page):
    """Every rule in the theme in use, then those of colour in the other, which stays on."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
    first = page.evaluate(_SCHEME)
    second = {"light": "dark", "dark": "light"}[first]
    found = {first: page.evaluate(_RUN, {})}
    page.emulate_media(color_scheme=second)
    page.wait_for_function(f"{_SCHEME} === '{second}'")
    page.evaluate("document.getAnimations().forEach((each) => each.cancel())")
    colours = ["color-contrast", "link-in-text-block"]
    found[second] = page.evaluate(_RUN, {"runOnly": colours})
    return [f"{theme}: {finding}" for theme, findings in found.items() for finding in findings]
