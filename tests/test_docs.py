import re
from pathlib import Path

from heedful.config import MODELS

ROOT = Path(__file__).parents[1]


def test_every_setting_and_model_is_documented():
    settings = {name for row in MODELS.values() for name in row.settings.model_fields}
    for page, names in (("settings.md", settings), ("models.md", MODELS)):
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []
