// Every layer, in a table that can be sorted and filtered.

const VERDICTS = ["faulty", "unjudged", "passed"];

// A layer that was not judged has no figures, whatever its fields hold.
function figureColumn(title, key, text) {
  const has = (layer) => layer[key] !== undefined && layer.verdict !== "unjudged" && !layer.hasNoNumbers;
  return {
    title,
    kind: "number",
    cell: (layer) => (has(layer) ? text(layer[key]) : "–"),
    order: (layer) => (has(layer) ? numberOf(layer[key]) : NaN),
  };
}

const COLUMNS = {
  position: { title: "#", kind: "number", cell: (layer) => layer.position + 1, order: (layer) => layer.position },
  node: { title: "Node", kind: "wide", cell: (layer) => nameOf(pathOf(layer)), order: pathOf },
  op: { title: "Operator", cell: (layer) => shortened(layer.op, 32), order: (layer) => layer.op },
  type: { title: "Type", kind: "type", cell: typeText, order: typeText },
  verdict: {
    title: "Verdict",
    cell: ({ verdict }) => html(`span.state.${verdict}`, {}, verdict),
    order: ({ verdict }) => VERDICTS.indexOf(verdict),
  },
  share: figureColumn("Share of bound", "share_of_bound", numberText),
  own: figureColumn("Own dB", "own_sqnr", decibelText),
  accumulated: figureColumn("Accum. dB", "sqnr", decibelText),
  weights: figureColumn("Weights dB", "weights_sqnr", decibelText),
  cosine: figureColumn("Cosine", "cosine", (x) => (Number.isFinite(x) ? x.toFixed(6) : numberText(x))),
  saturation: figureColumn("Clipped", "saturation", percentText),
  overflows: figureColumn("Overflows", "overflows", countText),
};

// What has no value comes last in either direction. "conv2" comes before "conv10".
function sortedBy(column, direction, layers) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const keyed = layers.map((layer) => [column.order(layer), layer]);
  keyed.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) ||
    direction * (typeof a === "string" ? compare(a, b) : (a > b) - (a < b)));
  return keyed.map(([, layer]) => layer);
}

function layerDetails(layer, revealFault) {
  return html("div.body", {},
    facts([
      ["Tensor", nameOf(layer.tensor)],
      ...(layer.partner ? [["In the first model", nameOf(layer.partner)]] : []),
      ...(layer.reason ? [["Not judged", sentence(layer.reason)]] : []),
      ...regionFact(layer),
    ]),
    differenceTable(layer.differences ?? []),
    layer.fault && html("button", { click: () => revealFault(layer.fault) }, "Go to the fault"));
}

function nodeTable({ command, layers }, revealFault) {
  const { position, node, op, type, verdict, share, own, accumulated, cosine } = COLUMNS;
  const columns = [position, node, op, type, verdict, share, own, ...(command === "diff" ? [accumulated, cosine] : [])];

  // Each layer is a group of its row and, while it is open, a row of details.
  const list = new LongList(html("table"), 100, (layer) => {
    const toggle = () => {
      const isOpening = group.children.length === 1;
      row.setAttribute("aria-expanded", isOpening);
      if (!isOpening) return group.lastChild.remove();
      group.append(html("tr", {}, html("td", { colspan: columns.length }, layerDetails(layer, revealFault))));
    };
    const row = html("tr.layer", {
      tabindex: 0,
      "aria-expanded": false,
      click: () => getSelection().isCollapsed && toggle(),
      keydown: (event) => event.key === "Enter" && toggle(),
    }, cellsOf(columns, layer));
    const group = html("tbody", {}, row);
    return group;
  });

  let sorting = { column: position, direction: 1 };
  const search = html("input", { type: "search", placeholder: "Node, operator or tensor", "aria-label": "Filter" });
  const choice = html("select", { "aria-label": "Verdict" },
    html("option", { value: "" }, "Any verdict"), VERDICTS.map((name) => html("option", {}, name)));
  const tally = html("span.tally", { role: "status" });
  const headers = columns.map((column) => {
    const sort = () => {
      sorting = { column, direction: sorting.column === column ? -sorting.direction : 1 };
      update();
    };
    return html("th", { class: column.kind }, html("button", { click: sort }, column.title));
  });
  list.container.append(html("thead", {}, html("tr", {}, headers)));

  function update() {
    const words = search.value.toLowerCase().split(" ");
    const matches = layers.filter((layer) => {
      const text = [pathOf(layer), layer.op, layer.tensor, layer.dtype, layer.partner, ...layer.region.map(pathOf)]
        .join(" ").toLowerCase();
      return ["", layer.verdict].includes(choice.value) && words.every((word) => text.includes(word));
    });
    const order = sorting.direction > 0 ? "ascending" : "descending";
    headers.forEach((header, i) => header.setAttribute("aria-sort", columns[i] === sorting.column ? order : "none"));
    fill(tally, matches.length < layers.length && `${countText(matches.length)} of `, counted(layers.length, "layer"));
    list.show(sortedBy(sorting.column, sorting.direction, matches));
  }

  update();
  return {
    element: layers.length > 0 && section("nodes", "Nodes",
      html("p.filters", { input: update }, search, choice, tally),
      html("div.scrolls", {}, list.container), list.footer),
    reveal(layer) {
      if (!list.items.includes(layer)) {
        search.value = choice.value = "";
        update();
      }
      const row = list.elementOf(layer).firstChild;
      row.scrollIntoView({ block: "center" });
      row.focus();
    },
  };
}
