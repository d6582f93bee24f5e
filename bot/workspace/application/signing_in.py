"""The Playwright statements that fill in the form which `verdict.yml` describes."""

import json

from bot.config.application import SignIn


def sign_in_code(form: SignIn) -> str:
    """They use a variable called `page`."""
    lines = [f"await page.goto({json.dumps(form.path)});"]
    for name, text in form.fill.items():
        said = json.dumps(name)
        others = json.dumps(f"input[name={said}], input[placeholder={said}]")
        field = f'page.getByLabel({said}).and(page.locator("input")).or(page.locator({others}))'
        lines.append(f"await {field}.first().fill({json.dumps(text)});")
    lines.append("const signInForm = new URL(page.url());")  # A redirect may have led to it.
    lines.append('await page.keyboard.press("Enter");')
    has_left = "url.pathname !== signInForm.pathname || url.hash !== signInForm.hash"
    lines.append(f"await page.waitForURL((url) => {has_left});")
    return "\n".join(lines)
