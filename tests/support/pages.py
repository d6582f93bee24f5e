"""Read rendered reports as a browser would."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Page(HTMLParser):
    """A page's elements and texts. An unbalanced tag or a comment fails the test."""

    def __init__(self, html):
        super().__init__()
        self.elements = []  # (tag, attributes)
        self.texts = []  # (the tags around it, text)
        self._open = []
        self.feed(html)
        self.close()
        assert self._open == []

    @classmethod
    def of_markdown(cls, markdown):
        """Parse with GitHub's own parser, letting raw HTML through as GitHub does."""
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        return cls(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag not in ("br", "meta", "input", "img"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        assert tag == "img" or self._open.pop() == tag

    def handle_data(self, data):
        self.texts.append((set(self._open), data))

    def handle_comment(self, data):
        raise AssertionError(f"an HTML comment: {data}")

    def text(self, inside=None, outside=None):
        return "".join(
            text
            for tags, text in self.texts
            if (inside is None or inside in tags) and outside not in tags
        )

    @property
    def tags(self):
        return [tag for tag, _ in self.elements]

    @property
    def pictures(self):
        return [attributes["src"] for tag, attributes in self.elements if tag == "img"]

    @property
    def links(self):
        return [attributes["href"] for tag, attributes in self.elements if tag == "a"]
