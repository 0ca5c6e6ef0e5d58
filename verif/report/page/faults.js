// The faults, in graph order.

const OPEN_FAULTS = 3;

function differenceTable(differences) {
  const value = (text) => html("span.name", {}, sentence(text));
  return differences.length > 0 && html("div.differences", {}, tableOf([
    { title: "Differs", cell: (difference) => [nameOf(difference.name), " ", html("span.op", {}, difference.kind)] },
    { title: "In node", cell: nodeOf },
    { title: "First model", cell: (difference) => value(difference.a) },
    { title: "Second model", cell: (difference) => value(difference.b) },
  ], differences));
}

const regionFact = ({ region }) => (region.length > 1 ? [["Judged together", nameList(region, nodeOf)]] : []);

function faultDetails(fault, samples) {
  const { picture } = fault;
  return html("div.body", {},
    html("p.reason", {}, sentence(fault.reason.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)))),
    facts([
      ["Tensor", [nameOf(fault.tensor), picture && [" ", html("span.op", {}, listText(picture.shape))]]],
      ...(samples > 1 ? [["First seen", `in sample ${fault.sample}, counting from 0`]] : []),
      ...regionFact(fault),
    ]),
    differenceTable(fault.differences),
    picture && pictures(picture));
}

function faultList({ faults, samples }) {
  const list = new LongList(html("div"), 20, (fault) => {
    const { picture } = fault;
    const extent = picture?.wrong > 0 ? ` · ${percentText(picture.wrong / picture.elements)} wrong` : "";
    const card = html("details.fault", {}, html("summary", {},
      html("span.subject", {}, nodeOf(fault)), html("span.kind", {}, fault.kind, extent)));
    const complete = () => card.children.length === 1 && card.append(faultDetails(fault, samples));
    card.addEventListener("toggle", complete);
    card.open = faults.indexOf(fault) < OPEN_FAULTS;
    if (card.open) complete();
    return card;
  });
  list.show(faults);
  return {
    element: faults.length > 0 &&
      section("faults", faults.length > 1 ? "Faults" : "Fault", list.container, list.footer),
    reveal(fault) {
      const card = list.elementOf(fault);
      card.open = true;
      card.scrollIntoView();
    },
  };
}
