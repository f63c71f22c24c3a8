// One scan's slices and heat, at one byte a pixel, and its measurements.

import { request } from "./requests.js";
import { update } from "./state.js";

const SLICES_A_REQUEST = 8;
const PROJECTED_ROWS = 64;

const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** Layers become three lines for each slice. */
function unpacked(measurements, { slices, columns }) {
  const rows = new Float32Array(bytesOf(measurements.layers).buffer);
  const line = (place) => [...rows.subarray(place * columns, (place + 1) * columns)];
  const layers = Array.from({ length: slices }, (_, index) => [0, 1, 2].map((place) => line(3 * index + place)));
  return { ...measurements, layers, map: measurements.map && bytesOf(measurements.map) };
}

export class Stack {
  #loads = new Map();
  #closing = new AbortController();
  #localizing = null;
  #measuring = null;
  grey = [];
  heat = [];
  /** How many slices have arrived. */
  count = 0;
  localizer = null;
  measurements = null;
  measuringFailed = false;

  /** A prefetched stack tells the server so, and is not audited as a view. */
  constructor(scan, isAhead = false) {
    Object.assign(this, { scan, isAhead });
    // Seen from the front: each A-scan's mean brightness, and its greatest heat.
    this.greyFace = new Uint8Array(scan.slices * scan.columns);
    this.heatFace = new Uint8Array(scan.slices * scan.columns);
  }

  #get(url, query = {}) {
    const search = new URLSearchParams(this.isAhead ? { ...query, ahead: 1 } : query);
    return request(search.size ? `${url}?${search}` : url, { signal: this.#closing.signal });
  }

  /** A slice and its heat arrive together, so that heat never lies on the wrong slice. */
  async #fetch(first, count) {
    const { urls, rows, columns } = this.scan;
    const bytes = async (url) => {
      const response = await this.#get(url + first, count > 1 ? { count } : {});
      return new Uint8Array(await response.arrayBuffer());
    };
    const [grey, heat] = await Promise.all([bytes(urls.slices), urls.heat && bytes(urls.heat)]);
    for (let place = 0; place < count; place++) {
      const index = first + place;
      if (this.grey[index]) continue;
      const bounds = [place * rows * columns, (place + 1) * rows * columns];
      this.grey[index] = grey.subarray(...bounds);
      this.heat[index] = heat?.subarray(...bounds);
      this.#project(index);
      this.count++;
    }
    update();
  }

  #project(index) {
    const { rows, columns } = this.scan;
    const [grey, heat] = [this.grey[index], this.heat[index]];
    const [sums, hottest] = [new Uint32Array(columns), this.heatFace.subarray(index * columns)];
    const step = Math.ceil(rows / PROJECTED_ROWS);
    for (let row = 0; row < rows; row++) {
      const start = row * columns;
      if (row % step === 0) for (let x = 0; x < columns; x++) sums[x] += grey[start + x];
      if (heat) for (let x = 0; x < columns; x++) if (heat[start + x] > hottest[x]) hottest[x] = heat[start + x];
    }
    // A mean is dim, since most of an A-scan is empty.
    this.greyFace.set(sums.map((sum) => Math.min(255, (2 * sum * step) / rows)), index * columns);
  }

  #once(first, count) {
    const key = `${first}+${count}`;
    if (!this.#loads.has(key)) this.#loads.set(key, this.#fetch(first, count).finally(() => this.#loads.delete(key)));
    return this.#loads.get(key);
  }

  async load(index) {
    if (!this.grey[index]) await this.#once(index, 1);
  }

  async #loadLocalizer() {
    const response = await this.#get(this.scan.urls.localizer);
    this.localizer = await createImageBitmap(await response.blob());
    update();
  }

  /** Fetches lines, outlines and figures afresh, and shows them if they are still wanted by then. */
  async measure(isWanted = () => true) {
    try {
      const fresh = await (await this.#get(this.scan.urls.measurements)).json();
      if (isWanted()) this.measurements = unpacked(fresh, this.scan);
      this.measuringFailed = false;
    } catch {
      this.measuringFailed = true;
      this.#measuring = null;
    }
    update();
  }

  /** Fetches the rest, nearest first. What fails here is asked for again when it is wanted. */
  async fill() {
    const { slices, start, urls } = this.scan;
    if (urls.localizer) this.#localizing ??= this.#loadLocalizer().catch(() => (this.#localizing = null));
    if (urls.measurements) this.#measuring ??= this.measure();
    const firsts = Array.from({ length: Math.ceil(slices / SLICES_A_REQUEST) }, (_, place) => place * SLICES_A_REQUEST);
    const distance = (first) => Math.abs(first + SLICES_A_REQUEST / 2 - start);
    for (const first of firsts.sort((a, b) => distance(a) - distance(b))) {
      const count = Math.min(SLICES_A_REQUEST, slices - first);
      const isMissing = Array.from({ length: count }).some((_, place) => !this.grey[first + place]);
      if (isMissing && !this.isClosed) await this.#once(first, count).catch(() => {});
    }
    await Promise.all([this.#localizing, this.#measuring]);
  }

  get isClosed() {
    return this.#closing.signal.aborted;
  }

  close() {
    this.#closing.abort();
    // A cube is tens of megabytes, too much to leave until the next garbage collection.
    for (const slice of [...this.grey, ...this.heat]) if (slice?.length) slice.buffer.transfer?.(0);
    this.localizer?.close();
    this.localizer = null;
  }
}
