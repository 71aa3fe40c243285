"""From markdown-it's tokens to our blocks. The one place that imports it; call it through `markdown.parse`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from jobs.formats.markdown_blocks import Block, Fence, Heading, Item, Paragraph, Quote, Span, Table

_WRAPPER_TAG = re.compile(r"</?(details|summary|div|h[1-6])(?=[\s>])", re.I)
_HTML_HEADING = re.compile(r"<h([1-6])[\s>]", re.I)
_LINE_BREAK = re.compile(r"<br\s?/?>", re.I)
_TYPE_ARGUMENT = re.compile(r"<(?!/|!|(?:a|b|i|em|strong|code|kbd|sub|sup|span|p|u|summary|details|div|h\d)>)[\w-]+>")
_CHECK_BOX = re.compile(r"\[([\sxX~-]?)\](?:\s+|$|(?=\*))")


def _wrapper_line(state: StateBlock, start: int, _end: int, silent: bool) -> bool:
    """Ends `<details>` and its like with their line. CommonMark would swallow Markdown up to the next blank one."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    if state.is_code_block(start) or not _WRAPPER_TAG.match(line) or "<!--" in line:
        return False
    if not silent:
        state.line = start + 1
        heading = _HTML_HEADING.match(line)
        kind, tag = ("heading", f"h{heading[1]}") if heading else ("paragraph", "p")
        state.push(f"{kind}_open", tag, 1).map = [start, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.map, inline.children = line, [start, state.line], []
        state.push(f"{kind}_close", tag, -1)
    return True


_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
# A run of `[` costs its length times the nesting allowed, and links need far less of that than lists do.
_INLINE_PARSER = MarkdownIt("commonmark", {"maxNesting": 6}).enable("strikethrough")
_PARSER.block.ruler.before("html_block", "wrapper", _wrapper_line, {"alt": ["paragraph", "reference", "blockquote"]})


def parse_blocks(text: str) -> tuple[Block, ...]:
    link_definitions: dict[str, object] = {}
    tokens = _PARSER.parse(text, link_definitions)
    # Inline tokens stay out of the tree: emphasis can nest deeper than Python can recurse.
    for token in tokens:
        if token.type == "inline":
            token.meta["inline"] = _INLINE_PARSER.parseInline(token.content, link_definitions)[0].children or []
    return tuple(_blocks(SyntaxTreeNode(tokens).children))


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> Iterator[Block]:
    html_quotes = 0
    for node in nodes:
        if node.type == "html_block" and not node.content.lstrip().startswith("<!--"):
            html = node.content.lower()
            html_quotes = max(0, html_quotes + html.count("<blockquote") - html.count("</blockquote"))
        elif not html_quotes:
            yield from _convert(node)


def _convert(node: SyntaxTreeNode) -> Iterator[Block]:
    line = _line(node)
    match node.type:
        case "paragraph" if (paragraph := _paragraph(node, line)).spans:
            yield paragraph
        case "heading":
            yield Heading(_paragraph(node, line), int(node.tag[1]), line)
        case "fence":
            yield Fence(node.info.strip(), node.content, line)
        case "code_block":
            yield Fence("", node.content, line - 1, is_indented=True)
        case "bullet_list" | "ordered_list":
            yield from map(_item, node.children)
        case "blockquote":
            yield Quote(tuple(_blocks(node.children)), line)
        case "table":
            rows = [row for part in node.children for row in part.children]
            cells = [tuple(_paragraph(cell, _line(row)) for cell in row.children) for row in rows]
            yield Table(cells[0], tuple(cells[1:]), line)


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _item(node: SyntaxTreeNode) -> Item:
    line, blocks = _line(node), tuple(_blocks(node.children))
    lead, checked = Paragraph((), line), None
    if blocks and isinstance(blocks[0], Paragraph):
        lead, blocks = blocks[0], blocks[1:]
        first = lead.spans[0]
        if not first.is_code and (box := _CHECK_BOX.match(first.text)):
            rest = [replace(first, text=words)] if (words := first.text[box.end() :]) else []
            lead, checked = Paragraph((*rest, *lead.spans[1:]), line), box[1].lower() == "x"
    return Item(lead, blocks, line, checked, int(node.info) if node.info else None)


def _paragraph(node: SyntaxTreeNode, line: int) -> Paragraph:
    return Paragraph(tuple(span for span in _spans(node.children[0].meta["inline"], line) if span.text), line)


def _spans(tokens: Sequence[Token], line: int) -> Iterator[Span]:
    depth = {"strong": 0, "s": 0}
    link = None
    for token in tokens:
        if token.tag in depth:
            depth[token.tag] += token.nesting
        elif token.tag == "a":
            link = str(token.attrs["href"]) if token.nesting > 0 else None
        yield Span(_words(token), line, token.type == "code_inline", depth["strong"] > 0, depth["s"] > 0, link)
        line += 1 if token.tag == "br" else token.content.count("\n") if token.type == "html_inline" else 0


def _words(token: Token) -> str:
    if token.type == "html_inline":
        # People write `List<T>` and `--out <file>` without backticks, and mean the text.
        is_text = _TYPE_ARGUMENT.fullmatch(token.content)
        return " " if _LINE_BREAK.fullmatch(token.content) else token.content if is_text else ""
    return " " if token.tag == "br" else "" if token.type == "image" else token.content
