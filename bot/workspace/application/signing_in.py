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
    lines.append('await page.keyboard.press("Enter");')
    lines.append(f"await page.waitForURL((url) => url.pathname !== {json.dumps(form.path)});")
    return "\n".join(lines)
