// The error of every layer, in graph order.

// What each command plots. `place` maps a value to the axis; one that is then infinite lies in a lane off the scale.
const CHARTS = {
  diff: {
    explanation: "Signal to noise in dB: higher is closer. Accumulated is against the first model's own run; own is " +
      "what the layer alone adds, its weights aside.",
    series: [
      { key: "sqnr", kind: "accumulated", name: "Accumulated", isJoined: true },
      { key: "own_sqnr", kind: "own", name: "Own" },
    ],
    place: (decibels) => (Number.isNaN(decibels) ? -Infinity : decibels),
    tickText: (tick) => `${numberText(tick)} dB`,
    valueText: (value) => decibelText(value) + (Number.isFinite(value) ? " dB" : ""),
    lanes: { above: "exact", below: "no signal" },
  },
  check: {
    explanation: "Each layer's largest error as a share of what its bound allows, on a logarithmic scale.",
    series: [{ key: "share_of_bound", kind: "accumulated", name: "Share of the bound" }],
    place: (share) => (Number.isNaN(share) ? Infinity : Math.log10(share)),
    tickText: (tick) => (tick === 0 ? "bound" : numberText(10 ** tick)),
    valueText: numberText,
    lanes: { above: "∞", below: "exact" },
    limit: 0,
  },
};

const CHART = { height: 250, left: 64, top: 12, bottom: 222, lane: 24, characterWidth: 6.6 };

// The height of each place, and the lines that mark them.
function verticalAxis(chart, places, right) {
  const finite = [...places.filter(Number.isFinite), ...(chart.limit === undefined ? [] : [chart.limit])];
  const extreme = (pick) => finite.reduce((a, b) => pick(a, b), finite[0]);
  const ticks = finite.length > 0 ? ticksOver(extreme(Math.min), extreme(Math.max), 5) : [];
  const [hasAbove, hasBelow] = [Infinity, -Infinity].map((place) => places.includes(place));
  const linear = scale(ticks[0], ticks.at(-1), CHART.bottom - hasBelow * CHART.lane, CHART.top + hasAbove * CHART.lane);
  const y = (place) => (Number.isFinite(place) ? linear(place) : place > 0 ? CHART.top : CHART.bottom);
  const lineAt = (place, text, selector) => gridLine(CHART.left, right, y(place), text, selector);
  const lines = [
    ticks.map((tick) => lineAt(tick, chart.tickText(tick), tick === chart.limit ? "line.limit" : "line.grid")),
    hasAbove && lineAt(Infinity, chart.lanes.above, "line.lane"),
    hasBelow && lineAt(-Infinity, chart.lanes.below, "line.lane"),
  ];
  return { y, lines };
}

// Names if there is room for them, and else positions.
function layerLabels(layers, x, pitch) {
  const room = Math.floor(pitch / CHART.characterWidth) - 1;
  const at = (i, text) => label(x(i), CHART.height - 6, "middle", text);
  if (room >= 7) return layers.map((layer, i) => at(i, shortened(layer.node, room)));
  const positions = ticksOver(0, layers.length, (layers.length * pitch) / 90).map((tick) => Math.max(tick, 1));
  return [...new Set(positions)].filter((n) => n <= layers.length).map((n) => at(n - 1, countText(n)));
}

// One path for any number of layers: a line of no length with round ends is a dot.
function marks(selector, points, size) {
  return svg(selector, { d: points.map(([x, y]) => `M${x},${y}h0`).join(""), "stroke-width": size });
}

function layerChart(report, reveal) {
  const { layers } = report;
  const chart = CHARTS[report.command];
  const judged = layers.filter((layer) => layer.verdict !== "unjudged");
  if (judged.length === 0) return null;
  const faulty = layers.filter((layer) => layer.verdict === "faulty");
  const plotted = ({ key }) => judged.filter((layer) => layer[key] !== undefined && !layer.hasNoNumbers);
  const placeOf = (layer, { key }) => chart.place(numberOf(layer[key]));
  const places = chart.series.flatMap((series) => plotted(series).map((layer) => placeOf(layer, series)));
  const readout = html("p.readout", {}, "Point at a layer for its figures, and click to go to it.");

  const draw = (width) => {
    const right = width - 12;
    const pitch = (right - CHART.left) / layers.length;
    const x = (position) => CHART.left + (position + 0.5) * pitch;
    const { y, lines } = verticalAxis(chart, places, right);
    const pointsOf = (series, chosen) => chosen.map((layer) => [x(layer.position), y(placeOf(layer, series))]);
    const size = Math.min(Math.max(pitch * 0.8, 2.5), 8);
    const bandWidth = Math.min(Math.max(pitch, 1.5), 28);
    const band = (selector, position, span) => box(selector, x(position) - span / 2, 0, span, CHART.bottom + 8);
    const cursor = svg("g");
    const layerAt = (event) => {
      const offset = event.clientX - event.currentTarget.getBoundingClientRect().left;
      const position = within(layers.length, offset / pitch);
      // Where layers are closer than a pointer can tell, a fault is what the reader is after.
      return faulty.find((layer) => Math.abs(layer.position - position) * pitch < 3) ?? layers[position];
    };
    const describe = (layer) => {
      const figures = chart.series.filter((series) => plotted(series).includes(layer))
        .map(({ key, name }) => ` · ${name.toLowerCase()} ${chart.valueText(layer[key])}`);
      fill(cursor, band("rect.cursor", layer.position, 1));
      fill(readout, nodeOf(layer), ` · ${layer.verdict}`, figures);
    };
    return [
      faulty.map((layer) => band("rect.band", layer.position, bandWidth)),
      lines,
      layerLabels(layers, x, pitch),
      cursor,
      [...chart.series].reverse().map((series) => {
        const shown = plotted(series);
        const points = pointsOf(series, shown);
        return [
          series.isJoined && svg(`polyline.${series.kind}`, { points: points.join(" ") }),
          marks(`path.dots.${series.kind}`, points, size),
        ];
      }),
      marks("path.dots.wrong", pointsOf(chart.series[0], faulty.filter((layer) => !layer.hasNoNumbers)), size + 3),
      svg("rect.surface", {
        x: CHART.left, y: 0, width: right - CHART.left, height: CHART.height,
        pointermove: (event) => describe(layerAt(event)),
        click: (event) => reveal(layerAt(event)),
      }),
    ];
  };

  const entries = chart.series.map(({ kind, name }) => [kind, name]);
  if (faulty.length > 0) entries.push(["wrong", "Fault"]);
  return section("chart", "Error by layer", note(chart.explanation), legend(entries),
    plot("Error by layer. The table of nodes has the same figures.", CHART.height, draw), readout);
}
