// Builds the viewer once for a scan, and hands it whatever Python sends afterwards.

import { SHORTCUTS, TOOLS, command, listen, onKey } from "./input.js";
import { Link } from "./link.js";
import { drawOverlays } from "./overlays.js";
import { Pane } from "./pane.js";
import { View } from "./view.js";

export function update({ data, parentElement, setStateValue }) {
  if (parentElement.viewer?.view.scan !== data.scan) {
    parentElement.viewer?.root.remove();
    parentElement.viewer = new Viewer(parentElement, data);
  }
  parentElement.viewer.receive(data, setStateValue);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Viewer {
  constructor(parent, data) {
    const view = (this.view = new View(data));
    this.link = data.link && new Link(this, data.link.side);
    this.panes = [2, 1, 0].map((axis) => new Pane(axis, view));
    this.status = element("span", { className: "status", role: "status" });
    this.readout = element("span", { className: "readout" });
    const rows = SHORTCUTS.map((row) => element("tr", {}, ...row.map((text) => element("td", {}, text))));
    this.help = element("table", { className: "help", hidden: true }, ...rows);
    this.root = element(
      "div",
      { className: `viewer ${data.link ? `dated ${data.link.side}` : ""}`, tabIndex: 0, ariaLabel: "CT viewer" },
      this.#toolbar(),
      element("div", { className: "panes" }, ...this.panes.map((pane) => pane.canvas), this.help),
      element("div", { className: "footer" }, this.status, this.readout),
    );
    this.root.view = view;
    parent.append(this.root);
    for (const pane of this.panes) listen(pane, view, () => this.changed());
    this.root.onkeydown = (event) => (onKey(view, event), this.changed());
    this.root.onpointerenter = () => {
      if (!document.activeElement.matches("input, textarea")) this.root.focus({ preventScroll: true });
    };
    new ResizeObserver(() => this.redraw()).observe(this.root);
  }

  receive(data, setStateValue) {
    const { view } = this;
    const hasJumped = view.receive(data, setStateValue);
    this.link?.receive(data.link, hasJumped);
    this.loading ??= view.voxels
      .load({
        url: data.voxelsUrl,
        wantedSlice: () => view.cursor[2],
        isCancelled: () => !this.root.isConnected,
        onSlices: () => this.redraw(),
      })
      .catch((error) => (this.failure = `The scan could not be loaded. ${error.message}`))
      .finally(() => {
        this.loading = null;
        this.redraw();
      });
    this.redraw();
  }

  // After anything the user does, which the other date follows.
  changed() {
    this.link?.lead();
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.root.clientWidth) this.#draw();
    });
  }

  #draw() {
    const { view } = this;
    for (const pane of this.panes) {
      pane.isMain = pane.axis === view.mainAxis;
      pane.canvas.classList.toggle("main", pane.isMain);
    }
    for (const pane of this.panes.filter(({ canvas }) => canvas.clientWidth)) {
      pane.drawSlice();
      drawOverlays(pane, view);
    }
    for (const [name, button] of this.buttons) if (name in TOOLS) button.ariaPressed = name === view.tool;
    this.presets.value = view.preset;
    this.size.value = view.radiusMm;
    this.size.hidden = !["brush", "eraser"].includes(view.tool);
    this.help.hidden = !view.showsHelp;
    this.root.dataset.loaded = view.voxels.loadedCount;
    this.#writeFooter();
  }

  #writeFooter() {
    const { pending, message, voxels, hover, tool, size } = this.view;
    const problem = (!voxels.isComplete && this.failure) || (!pending.length && message);
    const busy = pending.length
      ? pending.some((stroke) => stroke.tool === "drag") ? "Outlining…" : "Saving…"
      : !voxels.isComplete && `Loading slices, ${voxels.loadedCount} of ${size[2]}`;
    this.status.textContent = problem || busy || TOOLS[tool].hint;
    this.status.classList.toggle("problem", Boolean(problem));
    const hu = hover && voxels.at(hover.point.map(Math.round));
    const place = hover && this.view.toMm(hover.point).map((mm) => mm.toFixed(1)).join(", ");
    this.readout.textContent = hu === null ? "" : `${hu} HU at (${place})`;
  }

  #toolbar() {
    const { view } = this;
    const act = (change) => () => {
      change();
      this.root.focus({ preventScroll: true });
      this.changed();
    };
    const named = [
      ...Object.entries(TOOLS).map(([name, { label, key, hint }]) => [name, label, `${hint} (${key.toUpperCase()})`]),
      ["fill", "Fill", "Fill the empty slices between drawn ones (F)"],
      ["undo", "Undo", "Ctrl + Z"],
      ["redo", "Redo", "Ctrl + Y"],
      ["help", "?", "Shortcuts"],
    ];
    this.buttons = named.map(([name, label, title]) => [
      name,
      element("button", { title, onclick: act(() => command(view, name)) }, label),
    ]);
    const options = Object.keys(view.windows).map((name) => element("option", {}, name));
    this.presets = element(
      "select",
      { ariaLabel: "Window preset", onchange: act(() => view.usePreset(this.presets.value)) },
      element("option", { value: "", hidden: true }, "Custom"),
      ...options,
    );
    this.size = element("input", { type: "range", min: 0.5, max: 25, step: 0.5, ariaLabel: "Brush radius" });
    this.size.oninput = () => (view.resizeBrush(Number(this.size.value)), this.redraw());
    const buttons = this.buttons.map(([, button]) => button);
    return element("div", { className: "toolbar" }, this.presets, ...buttons, this.size, ...(this.link?.buttons ?? []));
  }
}
