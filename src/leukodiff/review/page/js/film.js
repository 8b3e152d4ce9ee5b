// A picture or slide as a zoomable map. At zoom 0 a pixel of the source is a pixel of the page.

import * as L from "../../leaflet/leaflet-src.esm.js";
import { byId, element, fill } from "./dom.js";
import { capital } from "./words.js";

const CONTEXT_UM = 110; // across the view when it opens on a cell
const MOST_LABELS = 300; // with more cells in view than this, they are only marked
const SMALLEST_CELL_PX = 12;
const PAN_PX = 16;
const INK = "#1c2230";
const DOT = "#ffe600"; // white would pass for a gap between red cells
const SURROUND = "#dcdfe6";

const at = ([x, y]) => L.latLng(-y, x);
const boundsOf = (x, y, width, height) => L.latLngBounds(at([x, y]), at([x + width, y + height]));
const boxOf = (cell) => boundsOf(cell.x, cell.y, cell.width, cell.height);

export class Film {
  #picture = L.layerGroup();
  #marks = L.layerGroup();
  #cross = L.marker([0, 0], {
    icon: L.divIcon({ className: "cross", iconSize: [56, 56] }),
    interactive: false,
    keyboard: false,
  });

  constructor(specimen, selection, onClick) {
    Object.assign(this, { specimen, selection });
    const still = { fadeAnimation: false, zoomAnimation: false, inertia: false };
    const options = { crs: L.CRS.Simple, attributionControl: false, preferCanvas: true, zoomSnap: 0, keyboard: false };
    this.map = L.map("map", { ...options, ...still, zoomDelta: 0.5, layers: [this.#picture, this.#marks] });
    this.map.on("click", ({ latlng }) => onClick(latlng, this.#cellAt(latlng)));
    this.map.on("moveend", () => this.drawCells());
    new ResizeObserver(() => byId("map").clientWidth && this.map.invalidateSize()).observe(byId("map"));
  }

  /** Where the cross is in the source, if it is on the screen. It is pinned to the film, so zooming cannot move it. */
  get cross() {
    const place = this.#cross.getLatLng();
    return this.map.getBounds().contains(place) ? { x: place.lng, y: -place.lat } : null;
  }

  putCross(place = this.map.getCenter()) {
    this.#cross.setLatLng(place).addTo(this.map);
  }

  removeCross() {
    this.#cross.remove();
  }

  shows(cell) {
    const isInView = cell.source === this.source?.index && this.map.getBounds().contains(boxOf(cell));
    return isInView && this.showsCells && Boolean(byId("map").querySelector(".leaflet-tile-loaded"));
  }

  get showsCells() {
    return 10 / this.#umPerScreenPixel >= SMALLEST_CELL_PX;
  }

  get #umPerScreenPixel() {
    return this.source.mpp / 2 ** this.map.getZoom();
  }

  show(source, cell) {
    this.source = source;
    this.bounds = boundsOf(0, 0, source.width, source.height);
    this.map.invalidateSize();
    const { x, y } = this.map.getSize();
    this.wholeZoom = Math.log2(0.96 * Math.min(x / source.width, y / source.height));
    this.closeZoom = Math.max(this.wholeZoom, Math.log2((x * source.mpp) / CONTEXT_UM));
    Object.assign(this.map.options, { minZoom: this.wholeZoom - 0.5, maxZoom: this.closeZoom + 2.5 });
    this.#picture.clearLayers();
    if (cell && this.closeZoom > this.wholeZoom) this.zoomTo(cell);
    else this.fit();
    this.#drawPicture();
    this.#drawZones();
    this.drawCells();
  }

  fit() {
    this.map.setView(this.bounds.getCenter(), this.wholeZoom, { animate: false });
  }

  zoom(steps) {
    this.map.setZoom(this.map.getZoom() + steps / 2);
  }

  pan(across, down) {
    const cross = this.map.latLngToContainerPoint(this.#cross.getLatLng());
    this.map.panBy([across * PAN_PX, down * PAN_PX], { animate: false });
    this.#cross.setLatLng(this.map.containerPointToLatLng(cross)); // the arrows move the film under the cross
  }

  zoomTo(cell, closer = 0) {
    this.map.setView(boxOf(cell).getCenter(), this.closeZoom + closer, { animate: false });
  }

  keepInView(cell) {
    if (cell && !this.map.getBounds().contains(boxOf(cell)))
      this.map.panTo(boxOf(cell).getCenter(), { animate: false });
    this.drawCells();
  }

  #drawPicture() {
    const { index, problem, overview_zoom, tile_px } = this.source;
    const address = `${this.specimen.address}/sources/${index}`;
    const run = `?run=${this.specimen.run}`;
    const hasOverview = overview_zoom !== null;
    const overview =
      hasOverview && L.imageOverlay(`${address}/overview.jpg${run}`, this.bounds, { pane: "tilePane", zIndex: 0 });
    if (overview) overview.addTo(this.#picture);
    if (problem) return;
    // The stored overview stands in for the coarse tiles, which would each need much of the slide to be read.
    const zooms = { minZoom: hasOverview ? overview_zoom - 1 : -30, maxZoom: 30, maxNativeZoom: -1 };
    // Tiles are one level finer than the view and drawn at half size, so that fine screens show them sharp.
    const sharp = { zoomOffset: 1, tileSize: tile_px / 2, bounds: this.bounds };
    L.tileLayer(`${address}/tiles/{z}/{x}/{y}.jpg${run}`, { ...zooms, ...sharp }).addTo(this.#picture);
    // Tiles at the edge reach past the picture, and their padding must not pass for bare glass.
    const rings = [this.bounds.pad(100), this.bounds].map((b) => [
      b.getNorthWest(),
      b.getNorthEast(),
      b.getSouthEast(),
      b.getSouthWest(),
    ]);
    L.polygon(rings, { stroke: false, fillColor: SURROUND, fillOpacity: 1, interactive: false }).addTo(this.#picture);
  }

  #drawZones() {
    const { zones, track } = this.source;
    const legend = new Map();
    for (const { name, colour, counted, rings } of zones) {
      const style = { color: colour, weight: counted ? 3 : 1, fill: !counted, fillOpacity: 0.12, interactive: false };
      L.polygon(
        rings.map((ring) => [ring.map(at)]),
        style,
      ).addTo(this.#picture);
      legend.set(name, [counted ? "area" : "shaded", colour]);
    }
    if (track) {
      L.polyline(track.map(at), { color: INK, weight: 1, dashArray: "5 5", interactive: false }).addTo(this.#picture);
      legend.set("track", ["track", INK]);
    }
    const entry = ([name, [shape, colour]]) => {
      const swatch = element(`i.${shape}`);
      swatch.style.color = colour;
      return element("li", {}, swatch, capital(name));
    };
    fill(byId("legend"), [...legend].map(entry));
  }

  #cells() {
    return [...this.specimen.cells.values()].filter((cell) => cell.source === this.source.index);
  }

  /** The nearest cell whose box, or whose dot in a distant view, lies under the point. */
  #cellAt(point) {
    const distance = (cell) => this.map.distance(point, boxOf(cell).getCenter());
    const isHit = (cell) => boxOf(cell).contains(point) || distance(cell) * 2 ** this.map.getZoom() < SMALLEST_CELL_PX;
    return this.#cells()
      .filter(isHit)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  drawCells() {
    if (!this.source) return;
    this.#marks.clearLayers();
    const view = this.map.getBounds();
    const cells = this.#cells().filter((cell) => view.intersects(boxOf(cell)));
    for (const cell of cells) this.#mark(cell, this.showsCells && cells.length <= MOST_LABELS);
    this.#drawScaleBar();
  }

  #mark(cell, labelled) {
    const cellClass = this.specimen.classOf(cell);
    const isSelected = this.selection.ids.has(cell.id);
    const style = { color: cellClass.colour, weight: isSelected ? 3 : 2, fill: false, interactive: false };
    if (!labelled) {
      // Too small for its letters, so it gets no class colour either.
      const dot = {
        ...style,
        color: INK,
        weight: isSelected ? 3 : 1.5,
        radius: isSelected ? 8 : 4.5,
        fill: true,
        fillColor: DOT,
        fillOpacity: 1,
      };
      return L.circleMarker(boxOf(cell).getCenter(), dot).addTo(this.#marks);
    }
    const frame = boxOf(cell).pad(0.12);
    if (isSelected) L.rectangle(frame, { ...style, color: "#fff", weight: 9 }).addTo(this.#marks);
    L.rectangle(frame, { ...style, dashArray: cell.exclusion ? "4 6" : null }).addTo(this.#marks);
    const words = `${cellClass.short}${cell.awaiting ? " ?" : ""}${cell.exclusion ? " · not counted" : ""}`;
    const icon = L.divIcon({
      html: element("span.badge", { "data-label": cellClass.label }, words),
      className: "mark-label",
      iconSize: null,
    });
    L.marker(frame.getNorthWest(), { icon, interactive: false, keyboard: false }).addTo(this.#marks);
  }

  #drawScaleBar() {
    const longest = 120 * this.#umPerScreenPixel;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const um = decade * [5, 2, 1].find((step) => step * decade <= longest);
    byId("viewer-scale").textContent = um >= 1000 ? `${um / 1000} mm` : `${um} µm`;
    byId("viewer-scale").style.width = `${um / this.#umPerScreenPixel}px`;
  }
}
