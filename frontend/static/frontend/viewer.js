// One scan's slices, with the heatmap as a layer of its own.

export async function loadImage(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  return image;
}

function paint(canvas, image) {
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  if (image) context.drawImage(image, 0, 0);
}

/** Sends "shown" or "failed" for each slice that it is asked to show. */
export class Viewer extends EventTarget {
  #loads = new Map();
  index = 0;

  constructor(data, bscan, heat) {
    super();
    Object.assign(this, { data, bscan, heat });
  }

  /** A slice and its heat arrive together, so that heat never lies on the wrong slice. */
  #load(index) {
    if (!this.#loads.has(index)) {
      const urls = [this.data.slices[index], this.data.heat?.[index]].filter(Boolean);
      const load = Promise.all(urls.map(loadImage)).catch(() => {
        this.#loads.delete(index);
        return [];
      });
      this.#loads.set(index, load);
    }
    return this.#loads.get(index);
  }

  async show(wanted) {
    const index = Math.max(0, Math.min(this.data.slices.length - 1, wanted));
    this.index = index;
    const [bscan, heat] = await this.#load(index);
    if (index !== this.index) return;
    paint(this.bscan, bscan);
    paint(this.heat, heat);
    this.dispatchEvent(new Event(bscan ? "shown" : "failed"));
  }

  /** Fetches the other slices, nearest first. */
  async prefetch() {
    const distance = (index) => Math.abs(index - this.index);
    const waiting = [...this.data.slices.keys()].sort((a, b) => distance(b) - distance(a));
    const fetchRest = async () => {
      while (waiting.length) await this.#load(waiting.pop());
    };
    await Promise.all([fetchRest(), fetchRest()]);
  }
}
