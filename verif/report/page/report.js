// The page, from top to bottom. schemas/report.schema.json describes what it reads.

function headlineOf({ verdict, faults }) {
  if (verdict === "faulty") return faults.length > 1 ? "Faults found" : "Fault found";
  return { passed: "No fault", incomplete: "Incomplete", error: "Not judged" }[verdict];
}

function banner(report) {
  const roles = report.command === "diff" ? ["First model", "Second model"] : ["Model", "Against"];
  const [model, ...others] = report.subjects;
  const subjects = [[roles[0], nameOf(model ?? "")], [roles[1], nameList(others, nameOf)]];
  return html(`header.${report.verdict}`, {},
    html("div.verdict", {},
      html("p.command", {}, `goldref ${report.command}`),
      html("h1", {}, headlineOf(report)),
      html("p.summary", {}, sentence(report.summary))),
    facts(subjects.slice(0, report.subjects.length)));
}

function diagnostics({ diagnostics: all }) {
  return all.length > 0 && section("diagnostics", "Diagnostics", tableOf([
    { title: "Status", cell: ({ status, tolerated }) => (tolerated ? "warning" : status) },
    { title: "Node", cell: (diagnostic) => diagnostic.node !== undefined && nodeOf(diagnostic) },
    { title: "Message", kind: "wide", cell: ({ message }) => sentence(message) },
    { title: "Rule", cell: ({ rule }) => rule },
  ], all));
}

function precisionLoss({ layers, precision_loss: positions }) {
  const ranked = positions.map((position) => layers[position]);
  const { node, op, type, own, weights, accumulated, cosine, saturation, overflows } = COLUMNS;
  const occurs = (column) => ranked.some((layer) => !Number.isNaN(column.order(layer)) && column.order(layer) !== 0);
  const columns = [node, op, type, own, accumulated, cosine, ...[weights, saturation, overflows].filter(occurs)];
  return ranked.length > 0 && section("precision", "Precision loss",
    note("What the number formats explain, so no fault. The layer that loses most is first."),
    tableOf(columns, ranked));
}

function overflowRisks({ overflow_risks: risks }) {
  return risks.length > 0 && section("overflow", "Overflow risks",
    note("goldref's sums are exact. These would overflow an accumulator of their tensor's own type."),
    tableOf([
      { title: "Node", kind: "wide", cell: nodeOf },
      { title: "Type", cell: ({ dtype }) => dtype },
      { title: "Sum", kind: "number", cell: ({ sum }) => numberText(sum, 5) },
      { title: "Largest value", kind: "number", cell: ({ limit }) => numberText(limit, 5) },
    ], risks));
}

function gaps({ command, layers, unjudged_nodes: nodes, unpaired }) {
  const group = (title, items, content) => items.length > 0 && [html("h3", {}, title), content(items)];
  const names = (items) => nameList(items, nameOf);
  const second = command === "diff" ? "Outputs of the second model without a partner" : "Tensors that the model lacks";
  const unjudged = layers.filter(({ verdict }) => verdict === "unjudged");
  const groups = [
    group("Outputs of the first model without a partner", unpaired.first, names),
    group(second, unpaired.second, names),
    group("Nodes that lead to no judged tensor", nodes, (items) => nameList(items, nodeOf)),
    group("Layers that could not be judged", unjudged, (items) => tableOf([
      { title: "Node", cell: nodeOf },
      { title: "Reason", kind: "wide", cell: ({ reason }) => sentence(reason ?? "") },
    ], items)),
  ];
  return groups.some(Boolean) && section("gaps", "Not paired or not judged", groups);
}

// Gives each layer its position and its fault. A fault may lie in any node of the layer's region.
function crossReference({ layers, faults }) {
  const byTensor = new Map(faults.map((fault) => [fault.tensor, fault]));
  const byNode = new Map(faults.map((fault) => [pathOf(fault), fault]));
  layers.forEach((layer, position) => {
    layer.position = position;
    if (layer.verdict !== "faulty") return;
    const ofNodes = [layer, ...layer.region].map((node) => byNode.get(pathOf(node)));
    layer.fault = byTensor.get(layer.tensor) ?? ofNodes.find(Boolean);
    // As when the shape is wrong: nothing was measured, which must not read as exact.
    layer.hasNoNumbers = !layer.fault?.picture && layer.share_of_bound === 0 && layer.own_sqnr === "inf";
  });
}

function showReport(report) {
  crossReference(report);
  const faults = faultList(report);
  const nodes = nodeTable(report, faults.reveal);
  const chart = layerChart(report, (layer) => (layer.fault ? faults.reveal(layer.fault) : nodes.reveal(layer)));
  document.title = `${headlineOf(report)} · goldref ${report.command}`;
  fill(document.querySelector("main"), banner(report), diagnostics(report), chart, faults.element, gaps(report),
    precisionLoss(report), overflowRisks(report), nodes.element);
}

showReport(JSON.parse(document.getElementById("report").textContent));
