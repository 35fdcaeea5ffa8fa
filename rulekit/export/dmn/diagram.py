"""The picture of a decision and its inputs, without which editors open a DMN file on an empty page."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

NAMESPACES = {
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
}
WIDTH, HEIGHT, GAP = 180, 50, 20  # of a shape and between two, in pixels
DECISION_LEFT = 460


def diagram(decision: str, inputs: Sequence[str]) -> Element:
    """The inputs stand one below the other, each with an arrow to the decision on their right."""
    root = Element("dmndi:DMNDI", NAMESPACES)
    page = SubElement(root, "dmndi:DMNDiagram", id="diagram")
    tops = [GAP + at * (HEIGHT + GAP) for at in range(len(inputs))]
    middle = (GAP + max(tops, default=GAP)) // 2
    _shape(page, decision, DECISION_LEFT, middle)
    for id_, top in zip(inputs, tops, strict=True):
        _shape(page, id_, GAP, top)
        edge = SubElement(page, "dmndi:DMNEdge", id=f"edge_{id_}", dmnElementRef=f"{decision}_needs_{id_}")
        SubElement(edge, "di:waypoint", x=str(GAP + WIDTH), y=str(top + HEIGHT // 2))
        SubElement(edge, "di:waypoint", x=str(DECISION_LEFT), y=str(middle + HEIGHT // 2))
    return root


def _shape(page: Element, id_: str, left: int, top: int) -> None:
    shape = SubElement(page, "dmndi:DMNShape", id=f"shape_{id_}", dmnElementRef=id_)
    SubElement(shape, "dc:Bounds", x=str(left), y=str(top), width=str(WIDTH), height=str(HEIGHT))
