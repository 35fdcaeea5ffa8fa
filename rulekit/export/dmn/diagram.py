"""The picture of a decision and what it needs, without which editors open a DMN file on an empty page."""

from xml.etree.ElementTree import Element, SubElement

NAMESPACES = {
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
}
WIDTH, HEIGHT, GAP = 180, 50, 20  # of a shape and between two, in pixels
LEFT = {"inputData": 20, "decision": 400, "businessKnowledgeModel": 780}


def diagram(definitions: Element) -> Element:
    """Inputs stand to the left of the decision, and functions to its right. Each requirement is an arrow."""
    root = Element("dmndi:DMNDI", NAMESPACES)
    page = SubElement(root, "dmndi:DMNDiagram", id="diagram")
    kinds = {kind: definitions.findall(kind) for kind in LEFT}
    tallest = max(map(len, kinds.values()))
    centres = {}
    for kind, elements in kinds.items():
        for at, element in enumerate(elements):
            id_, left = element.attrib["id"], LEFT[kind]
            top = GAP + (2 * at + tallest - len(elements)) * (HEIGHT + GAP) // 2
            shape = SubElement(page, "dmndi:DMNShape", id=f"shape_{id_}", dmnElementRef=id_)
            SubElement(shape, "dc:Bounds", x=str(left), y=str(top), width=str(WIDTH), height=str(HEIGHT))
            centres[id_] = left + WIDTH // 2, top + HEIGHT // 2
    for element in definitions:
        for requirement in element.findall("./*/*[@href]/.."):
            id_ = requirement.attrib["id"]
            edge = SubElement(page, "dmndi:DMNEdge", id=f"edge_{id_}", dmnElementRef=id_)
            for end in (requirement[0].attrib["href"].removeprefix("#"), element.attrib["id"]):
                SubElement(edge, "di:waypoint", x=str(centres[end][0]), y=str(centres[end][1]))
    return root
