"""Trees in Graphviz's DOT language, one graph for each."""

from pathlib import Path

from ..errors import InputError
from ..trees.model import TableModel, TreeModel
from .dumps import Node, numbers_text, one_line, tree_nodes, tree_title

_NAMES_SHOWN = 8
_LONGEST_NAME = 200
_LEAF_STYLE = 'style="filled,rounded" fillcolor="#e3efe0"'
# Graphviz reads backslash escapes and HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def write_dot(model: TableModel, path: Path) -> None:
    if not isinstance(model, TreeModel):
        raise InputError("A linear model has no trees to draw. Export text for its coefficients.")
    path.write_text("".join(tree_dot(model, tree) for tree in range(len(model.trees.step))), encoding="utf-8")


def tree_dot(model: TreeModel, tree: int) -> str:
    lines = [
        f"digraph tree_{tree + 1} {{",
        f'  graph [label="{_escaped(tree_title(model, tree))}" labelloc=t fontname=Helvetica]',
        "  node [shape=box fontname=Helvetica]",
        "  edge [fontname=Helvetica fontsize=10]",
    ]
    for node in tree_nodes(model, tree):
        size = f"{node.rows:,} rows" if node.rows else f"cover {node.cover:.4g}"
        if node.feature is None:
            lines.append(f'  {node.id} [label="{numbers_text(node.value, 4)}\\n{size}" {_LEAF_STYLE}]')
            continue
        name = _escaped(model.schema.features[node.feature].name)
        lines.append(f'  {node.id} [label="{name} {_test(node)}\\n{size}"]')
        for word, child in (("yes", node.yes), ("no", node.no)):
            also = (", missing" + ", zero" * node.zero_is_missing) * (child == node.missing)
            also += ", unseen" * (child == node.unseen != node.missing)
            lines.append(f'  {node.id} -> {child} [label="{word}{also}"]')
    return "\n".join([*lines, "}\n"])


def _test(node: Node) -> str:
    if node.categories is None:
        return f"≤ {node.threshold:.7g}"
    more = len(node.categories) - _NAMES_SHOWN
    return (
        "in " + ", ".join(map(_escaped, node.categories[:_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)
    )


def _escaped(name: str) -> str:
    text = one_line(name)
    return (text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…").translate(_ESCAPES)
