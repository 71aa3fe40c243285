"""Visits a page as a browser without scripts would."""

from dataclasses import dataclass
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit


@dataclass
class Page(HTMLParser):
    status: int
    headers: object
    body: str

    def __post_init__(self):
        super().__init__()
        self.tags, self._words = [], []
        self.feed(self.body)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._words.append(data)

    @property
    def text(self):
        return " ".join("".join(self._words).split())

    def all(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]

    @property
    def fields(self):
        return {field["name"]: field.get("value") for field in self.all("input")}


def visit(url, form=None, **headers):
    """Posts `form`, if given. Follows no redirect."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=150)
    try:
        connection.request("POST" if form else "GET", f"{parts.path}?{parts.query}", form and urlencode(form), headers)
        response = connection.getresponse()
        return Page(response.status, response.headers, response.read().decode())
    finally:
        connection.close()
