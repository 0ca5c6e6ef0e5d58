// How a tensor is wrong, and where.

const PICTURE = { height: 190, left: 44, top: 8, bottom: 168, profile: 50, shades: 16 };

function histogram({ limit, counts, wrong }) {
  const most = Math.max(...counts);
  if (most === 0) return figure("Actual − expected", note("No difference is finite."));
  const draw = (width) => {
    const { left, top, bottom, height } = PICTURE;
    const x = scale(0, counts.length, left, width - 1);
    const errorAt = scale(0, counts.length, -limit, limit);
    const decades = Math.max(Math.ceil(Math.log10(most)), 1);
    const y = scale(-0.3, decades, bottom, top); // so that a count of 1 has a height
    const bars = (selector, heights) => heights.map((count, bin) => {
      const range = `${numberText(errorAt(bin))} to ${numberText(errorAt(bin + 1))}`;
      const tip = `${range}: ${counted(counts[bin], "element")}, ${countText(wrong[bin])} wrong`;
      const level = y(Math.log10(count));
      return count > 0 && box(selector, x(bin) + 0.5, level, Math.max(x(1) - x(0) - 1, 1), bottom - level, tip);
    });
    const powers = ticksOver(0, decades, 4).filter((power) => power <= decades);
    return [
      powers.map((power) => gridLine(left, width, y(power), numberText(10 ** power))),
      bars("rect.right", counts),
      bars("rect.wrong", wrong),
      gridLine(left, width, bottom, "", "line.axis"),
      [[0, "start", -limit], [0.5, "middle", 0], [1, "end", limit]].map(([share, anchor, error]) =>
        label(x(share * counts.length), height - 6, anchor, numberText(error))),
    ];
  };
  return figure("Elements by actual − expected", plot("Histogram of the errors", PICTURE.height, draw),
    legend([["wrong", "Wrong"], ["right", "Within the bound"]]));
}

// The indices that a cell of a map covers, along its `i`th axis.
function coverOf(map, shape, i, cell) {
  const start = (n) => Math.ceil((n * shape[map.axes[i]]) / map.cells[i]);
  const [first, last] = [start(cell), start(cell + 1) - 1];
  return `axis ${map.axes[i]}: ${first === last ? first : `${first}–${last}`}`;
}

function plane({ plane: map, shape }) {
  if (map.axes.length < 2) return null; // a profile shows as much
  const [rows, columns] = map.cells;
  const most = Math.max(...map.shares);
  const draw = (width) => {
    const { left, top, bottom, height } = PICTURE;
    const cellHeight = (bottom - top) / rows;
    const cellWidth = Math.min((width - left - 1) / columns, Math.max(cellHeight, (bottom - top) / columns));
    const right = left + columns * cellWidth;
    // A path for each shade draws far faster than an element for each cell. One wrong element gets the lightest.
    const outlines = Array(PICTURE.shades + 1).fill("");
    map.shares.forEach((share, i) => {
      outlines[Math.ceil((share / most) * PICTURE.shades)] += `M${i % columns},${Math.floor(i / columns)}h1v1h-1z`;
    });
    const transform = `translate(${left},${top}) scale(${cellWidth},${cellHeight})`;
    const cells = outlines.map((d, shade) => shade > 0 && d !== "" &&
      svg("path.cells.wrong", { d, transform, "fill-opacity": 0.2 + (0.8 * shade) / PICTURE.shades }));
    const tip = svg("title");
    const ground = fill(box("rect.ground", left, top, right - left, bottom - top), tip);
    ground.addEventListener("pointermove", ({ clientX, clientY }) => {
      const corner = ground.getBoundingClientRect();
      const row = within(rows, (clientY - corner.top) / cellHeight);
      const column = within(columns, (clientX - corner.left) / cellWidth);
      const share = percentText(map.shares[row * columns + column]);
      fill(tip, `${coverOf(map, shape, 0, row)}, ${coverOf(map, shape, 1, column)}; ${share} wrong`);
    });
    const [lastRow, lastColumn] = map.axes.map((axis) => shape[axis] - 1);
    return [
      ground,
      cells,
      label(left - 8, top + 9, "end", 0),
      label(left - 8, (top + bottom) / 2 + 4, "end", `axis ${map.axes[0]}`),
      label(left - 8, bottom, "end", lastRow),
      label(left, height - 6, "start", 0),
      label((left + right) / 2, height - 6, "middle", `axis ${map.axes[1]}`),
      label(right, height - 6, "end", lastColumn),
    ];
  };
  return figure("Where it is wrong", plot("Map of the wrong elements", PICTURE.height, draw),
    legend([["ground", "None"], ["ramp", `Up to ${percentText(most)} wrong`]]));
}

// `tallest` is the share that fills the height, on every axis alike.
function profile(map, shape, tallest) {
  const [axis] = map.axes;
  const most = Math.max(...map.shares);
  const draw = (width) => {
    const x = scale(0, map.shares.length, PICTURE.left, width - 1);
    const [top, bottom] = [PICTURE.top, PICTURE.profile - 18];
    const gap = x(1) - x(0) > 4 ? 1 : 0;
    return [
      box("rect.ground", x(0), top, x(map.shares.length) - x(0), bottom - top),
      map.shares.map((share, cell) => {
        const size = Math.max(((bottom - top) * share) / tallest, 1.5);
        const tip = `${coverOf(map, shape, 0, cell)}; ${percentText(share)} wrong`;
        return share > 0 && box("rect.wrong", x(cell), bottom - size, x(1) - x(0) - gap, size, tip);
      }),
      label(x(0) - 8, bottom - 8, "end", `axis ${axis}`),
      label(x(0), bottom + 13, "start", 0),
      label(x(map.shares.length / 2), bottom + 13, "middle", `up to ${percentText(most)}`),
      label(width - 1, bottom + 13, "end", shape[axis] - 1),
    ];
  };
  return plot(`Wrong elements along axis ${axis}`, PICTURE.profile, draw);
}

function pictures(picture) {
  const tallest = Math.max(...picture.profiles.flatMap((map) => map.shares));
  const profiles = picture.profiles.map((map) => profile(map, picture.shape, tallest));
  return html("div.pictures", {},
    histogram(picture.histogram),
    picture.wrong > 0 && [plane(picture), profiles.length > 0 && figure("Share wrong along each axis", profiles)]);
}
