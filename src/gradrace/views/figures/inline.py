"""A picture cut into its panels, so that a page can flow them to its width and hide some."""

import zlib
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from gradrace.views.figures.pictures import Picture
from gradrace.views.figures.sheet import Piece, has_small_panels


@dataclass(frozen=True)
class Inline:
    shared: Markup  # the markers and clip paths that the pieces refer to
    panels: list[Markup]
    swatches: list[Markup]
    has_small_panels: bool


def cut(picture: Picture, name: str) -> Inline:
    """`name` sets its ids apart from those of the page's other pictures."""
    prefix = f"f{zlib.crc32(name.encode()):x}-"
    root = ElementTree.fromstring(picture.files["svg"])
    for element in root.iter():  # HTML has no namespaces
        element.tag = _local(element.tag)
        element.attrib = {_local(key): value for key, value in element.attrib.items()}
        for key, start in (("id", ""), ("href", "#"), ("clip-path", "url(#"), ("style", "url(#")):
            if key in element.attrib:
                element.set(key, element.attrib[key].replace(start, start + prefix, 1))
    shared = Element("defs")
    for parent in list(root.iter()):
        for definitions in parent.findall("defs"):
            shared.extend(child for child in definitions if child.tag != "style")
            parent.remove(definitions)
    groups = {group.attrib.pop("id", ""): group for group in root.iter("g")}

    def cropped(piece: Piece) -> Markup:
        box = piece.box
        view = f"{box.x0:.2f} {picture.height - box.y1:.2f} {box.width:.2f} {box.height:.2f}"
        svg = Element("svg", viewBox=view)
        svg.append(groups[prefix + piece.gid])
        return _markup(svg)

    return Inline(
        shared=_markup(shared),
        panels=[cropped(piece) for piece in picture.panels],
        swatches=[cropped(piece) for piece in picture.swatches],
        has_small_panels=has_small_panels(picture.chart),
    )


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _markup(element: Element) -> Markup:
    """ElementTree escapes the text."""
    return Markup(" ".join(ElementTree.tostring(element, encoding="unicode").split()))
