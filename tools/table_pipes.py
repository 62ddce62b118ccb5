r"""For the site: in a table's code, `\|` is a plain bar, as it is on GitHub."""

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor


class _Unescape(Treeprocessor):
    def run(self, root) -> None:
        for code in root.iterfind(".//td//code"):
            code.text = type(code.text)(code.text.replace(r"\|", "|"))


class TablePipes(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.treeprocessors.register(_Unescape(md), "table_pipes", 15)  # after the inline patterns, which have 20
