// Mouse and keyboard.

const CLICK_PX = 4;
const WHEEL_NOTCH_PX = 40;

export const TOOLS = {
  drag: { label: "Outline", key: "d", hint: "Drag across a lesion's longest diameter to outline it in 3D." },
  brush: { label: "Brush", key: "b", hint: "Paint on the selected lesion. [ and ] change the size." },
  eraser: { label: "Eraser", key: "e", hint: "Erase from the selected lesion. [ and ] change the size." },
  polygon: { label: "Polygon", key: "p", hint: "Click each corner; double-click or Enter closes it." },
  ruler: { label: "Ruler", key: "r", hint: "Drag to measure. Esc clears the rulers." },
  window: { label: "Window", key: "w", hint: "Drag sideways for width, up and down for level." },
  pan: { label: "Pan", key: "m", hint: "Drag to move the picture. Ctrl and the wheel zoom." },
};

export const SHORTCUTS = [
  ["Wheel, ↑ ↓, PgUp PgDn", "Scroll slices"],
  ["Click", "Move the crosshair"],
  ["Right drag", "Window"],
  ["1 2 3 4", "Lung, soft tissue, liver, bone"],
  ["Ctrl + wheel, + −, 0", "Zoom in, out, to fit"],
  ["Middle or Shift drag", "Pan"],
  ["A C S, double-click", "Enlarge axial, coronal, sagittal"],
  ...Object.values(TOOLS).map(({ key, label }) => [key.toUpperCase(), label]),
  ["[ ]", "Brush size"],
  ["F", "Fill between drawn slices"],
  ["Ctrl + Z, Ctrl + Y", "Undo, redo on the selected lesion"],
  ["H", "Hide or show outlines"],
  ["?", "This sheet"],
];

export function command(view, name) {
  view.stroke = null;
  if (name in TOOLS) view.tool = name;
  else if (name === "help") view.showsHelp = !view.showsHelp;
  else view.send({ tool: name, axis: name === "fill" ? (view.drawnAxis ?? view.mainAxis) : view.mainAxis });
}

export function onKey(view, event) {
  const axis = view.hover?.pane.axis ?? view.mainAxis, key = event.key.toLowerCase();
  const withControl = { z: () => command(view, event.shiftKey ? "redo" : "undo"), y: () => command(view, "redo") };
  const alone = {
    arrowup: () => view.scroll(axis, 1),
    arrowdown: () => view.scroll(axis, -1),
    pageup: () => view.scroll(axis, 10),
    pagedown: () => view.scroll(axis, -10),
    "+": () => view.zoomBy(1.4, view.cursor),
    "=": () => view.zoomBy(1.4, view.cursor),
    "-": () => view.zoomBy(1 / 1.4, view.cursor),
    0: () => view.fit(),
    "[": () => view.resizeBrush(view.radiusMm - 0.5),
    "]": () => view.resizeBrush(view.radiusMm + 0.5),
    f: () => command(view, "fill"),
    h: () => (view.showsOutlines = !view.showsOutlines),
    "?": () => command(view, "help"),
    enter: () => closePolygon(view),
    escape: () => Object.assign(view, { stroke: null, rulers: [], showsHelp: false }),
  };
  for (const [name, tool] of Object.entries(TOOLS)) alone[tool.key] = () => command(view, name);
  Object.keys(view.windows).forEach((name, index) => (alone[index + 1] = () => view.usePreset(name)));
  [..."sca"].forEach((letter, index) => (alone[letter] = () => (view.mainAxis = index)));
  const action = (event.ctrlKey || event.metaKey ? withControl : alone)[key];
  if (!action) return;
  event.preventDefault();
  event.stopPropagation(); // Streamlit has its own uses for R and C.
  action();
}

export function listen(pane, view, redraw) {
  let onMove = null, onRelease = null, wheelPx = 0;
  const on = (type, handle) =>
    pane.canvas.addEventListener(type, (event) => (handle(event), redraw()), { passive: false });

  on("contextmenu", (event) => event.preventDefault());
  on("pointerleave", () => (view.hover = null));
  on("dblclick", () => (view.tool === "polygon" ? closePolygon(view) : (view.mainAxis = pane.axis)));
  on("pointerdown", (event) => {
    pane.canvas.setPointerCapture(event.pointerId);
    const tool = event.button === 2 ? "window" : event.button === 1 || event.shiftKey ? "pan" : view.tool;
    [onMove, onRelease] = press(tool, pane, view, event);
  });
  on("pointermove", (event) => {
    onMove?.(event);
    view.hover = { pane, point: pane.toVoxel(event) };
  });
  for (const type of ["pointerup", "pointercancel"]) {
    on(type, (event) => {
      onRelease?.(event);
      onMove = onRelease = null;
    });
  }
  on("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey) return view.zoomBy(Math.exp(-event.deltaY / 400), pane.toVoxel(event));
    wheelPx += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_NOTCH_PX : event.deltaY;
    if (Math.abs(wheelPx) < WHEEL_NOTCH_PX || onMove) return;
    view.scroll(pane.axis, -Math.sign(wheelPx));
    view.hover = { pane, point: pane.toVoxel(event) };
    wheelPx = 0;
  });
}

// Starts a gesture, and returns what to do as the pointer moves and when it is released.
function press(tool, pane, view, down) {
  const start = pane.toVoxel(down), { level, width } = view;
  const isClick = (up) => Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < CLICK_PX;
  const orMoveCursor = (finish) => (up) => (isClick(up) ? view.moveCursor(start) : finish?.());
  if (tool === "window") {
    const adjust = (event) => {
      view.preset = "";
      view.width = Math.max(1, width * Math.exp((event.clientX - down.clientX) / 250));
      view.level = level + ((event.clientY - down.clientY) * width) / 400;
    };
    return [adjust, orMoveCursor()];
  }
  if (tool === "pan") {
    const pan = (event) => (view.centre = pane.toVoxel(event).map((now, i) => view.centre[i] + start[i] - now));
    return [pan, orMoveCursor()];
  }
  if (tool === "polygon" && view.stroke?.axis === pane.axis && view.stroke.points[0][pane.axis] === pane.depth) {
    view.stroke.points.push(start);
    return [];
  }
  const stroke = (view.stroke = { tool, axis: pane.axis, points: [start], radius_mm: view.radiusMm });
  if (tool === "polygon") return [];
  if (tool === "brush" || tool === "eraser") {
    return [(event) => stroke.points.push(pane.toVoxel(event)), () => finishDrawing(view)];
  }
  const finish = orMoveCursor(() => {
    if (tool === "ruler") return view.rulers.push(stroke);
    view.send(stroke);
    view.moveCursor(start.map((index, axis) => (index + stroke.points[1][axis]) / 2));
  });
  return [
    (event) => (stroke.points[1] = pane.toVoxel(event)),
    (up) => {
      if (view.stroke) finish(up);
      view.stroke = null;
    },
  ];
}

function closePolygon(view) {
  if (view.stroke?.tool === "polygon" && view.stroke.points.length >= 3) finishDrawing(view);
}

function finishDrawing(view) {
  if (!view.stroke) return;
  view.drawnAxis = view.stroke.axis;
  view.send(view.stroke);
  view.stroke = null;
}
