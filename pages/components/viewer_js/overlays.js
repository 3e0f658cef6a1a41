// Everything drawn over a slice: outlines, calipers, strokes on their way, crosshairs and labels.

const SELECTED = "#ffc20a", OTHER = "#56b4e9", CALIPER = "#7df0d0", ERASER = "#f07c6c";
const CROSSHAIR_GAP_PX = 26;

export function drawOverlays(pane, view) {
  const { context } = pane;
  context.font = "12px sans-serif";
  context.lineCap = context.lineJoin = "round";
  crosshair(pane, view);
  if (view.showsOutlines) {
    for (const lesion of view.lesions) {
      const isSelected = lesion.id === view.selected;
      outline(pane, lesion, isSelected);
      if (isSelected && pane.axis === view.sliceAxis) calipers(pane, lesion);
    }
  }
  for (const stroke of [...view.pending, view.stroke, ...view.rulers]) {
    if (stroke?.axis === pane.axis && stroke.points[0]?.[pane.axis] === pane.depth) sketch(pane, view, stroke);
  }
  if (view.hover?.pane === pane && ["brush", "eraser"].includes(view.tool)) {
    context.beginPath();
    context.arc(...pane.toScreen(view.hover.point), view.radiusMm * pane.pixelsPerMm, 0, 2 * Math.PI);
    strokeWith(context, view.tool === "brush" ? SELECTED : ERASER, 1);
  }
  labels(pane, view);
}

function strokeWith(context, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke();
}

function path(pane, points) {
  pane.context.beginPath();
  for (const point of [points[0], ...points]) pane.context.lineTo(...pane.toScreen(point));
}

function write(context, text, x, y, align = "left", colour = "#d5dbe3") {
  Object.assign(context, { textAlign: align, fillStyle: colour, strokeStyle: "#000", lineWidth: 3 });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function crosshair(pane, view) {
  const { context, width, height } = pane, [x, y] = pane.toScreen(view.cursor), gap = CROSSHAIR_GAP_PX;
  context.beginPath();
  for (const [x0, y0, x1, y1] of [[0, y, x - gap, y], [x + gap, y, width, y], [x, 0, x, y - gap], [x, y + gap, x, height]]) {
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
  }
  strokeWith(context, "#56b4e955", 1);
}

function outline(pane, lesion, isSelected) {
  const { context, across, down, axis } = pane, { size, strides, inside, corner } = lesion;
  const depth = pane.depth - corner[axis];
  if (depth < 0 || depth >= size[axis]) return;
  const at = (u, v) =>
    u >= 0 && v >= 0 && u < size[across] && v < size[down]
      ? inside[depth * strides[axis] + u * strides[across] + v * strides[down]]
      : 0;
  const [left, top] = pane.toScreen(corner.map((index) => index - 0.5)), [dx, dy] = pane.scale;
  const edge = (u, v, du, dv) => {
    context.moveTo(left + u * dx, top + v * dy);
    context.lineTo(left + (u + du) * dx, top + (v + dv) * dy);
  };
  context.beginPath();
  for (let v = 0; v <= size[down]; v++) {
    for (let u = 0; u <= size[across]; u++) {
      if (at(u, v) !== at(u - 1, v)) edge(u, v, 0, 1);
      if (at(u, v) !== at(u, v - 1)) edge(u, v, 1, 0);
    }
  }
  strokeWith(context, isSelected ? SELECTED : OTHER, isSelected ? 1.5 : 1);
  if (pane.isMain) {
    const y = Math.min(top, top + size[down] * dy) - 6;
    write(context, lesion.name, left + (size[across] * dx) / 2, y, "center", isSelected ? SELECTED : OTHER);
  }
}

function calipers(pane, lesion) {
  const [long, short] = lesion.calipers;
  if (!long || Math.round(long.ends[0][pane.axis]) !== pane.depth) return;
  for (const { ends } of lesion.calipers) {
    path(pane, ends);
    strokeWith(pane.context, CALIPER, 1);
  }
  const ends = [...long.ends, ...short.ends].map((end) => pane.toScreen(end));
  const x = (ends[0][0] + ends[1][0]) / 2, y = Math.max(...ends.map((end) => end[1])) + 20;
  write(pane.context, `${long.lengthMm.toFixed(1)} × ${short.lengthMm.toFixed(1)} mm`, x, y, "center", CALIPER);
}

function sketch(pane, view, { tool, points, radius_mm: radiusMm }) {
  const isOpenPolygon = tool === "polygon" && points === view.stroke?.points && view.hover?.pane === pane;
  path(pane, isOpenPolygon ? [...points, view.hover.point] : points);
  if (tool === "brush" || tool === "eraser") {
    strokeWith(pane.context, `${tool === "brush" ? SELECTED : ERASER}70`, 2 * radiusMm * pane.pixelsPerMm);
    return;
  }
  if (tool === "polygon") pane.context.closePath();
  strokeWith(pane.context, tool === "ruler" ? CALIPER : SELECTED, 1.5);
  if (tool !== "polygon") {
    const [x, y] = pane.toScreen(points.at(-1));
    write(pane.context, `${view.lengthMm(points).toFixed(1)} mm`, x + 8, y - 6, "left", CALIPER);
  }
}

function labels(pane, view) {
  const { context, width, height, letters } = pane;
  write(context, letters[0], 5, height / 2 + 4);
  write(context, letters[1], width - 5, height / 2 + 4, "right");
  write(context, letters[2], width / 2, 14, "center");
  write(context, letters[3], width / 2, height - 6, "center");
  write(context, `${pane.name} ${pane.depth + 1}/${view.size[pane.axis]}`, 5, height - 6);
  if (!pane.isMain) return;
  write(context, `W ${Math.round(view.width)}  L ${Math.round(view.level)}`, width - 5, height - 6, "right");
  if (view.title) write(context, view.title, 5, 14);
  if (view.synthetic) write(context, "SYNTHETIC", width - 5, 14, "right", "#c9a0ff");
}
