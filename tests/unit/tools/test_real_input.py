import re

from tools import ROOT

# These put text in a box without a key press, so they pass where nobody can type.
SHORTCUTS = re.compile(r"\.fill\(|\.value\s*=(?!=)")


def test_no_browser_test_sets_a_value_where_a_reader_presses_keys():
    found = [
        f"{path.name}:{number}"
        for path in sorted((ROOT / "tests").rglob("*.py"))
        if path.parent.name == "site" or re.search(r"\.locator\(", path.read_text("utf-8"))
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if SHORTCUTS.search(line)
    ]
    assert found == [], "Use Figure.type, Figure.paste or page.keyboard."
