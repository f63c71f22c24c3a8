// From one byte a pixel to a canvas, through a table of 256 colours.

import { part } from "./state.js";

const table = (bytes) => new Uint32Array(Uint8ClampedArray.from(bytes).buffer);
const buffers = new WeakMap();

const palettes = JSON.parse(part("palettes").textContent);
export const [HEAT, THICKNESS] = [palettes.heat, palettes.thickness].map(table);

/** Each runs from -100 to 100, and at 0 the pixels are as the device gave them. */
export function greys(brightness = 0, contrast = 0) {
  const grey = (level) => (level - 127.5 + brightness * 1.275) * 4 ** (contrast / 100) + 127.5;
  return table(Array.from({ length: 1024 }, (_, place) => (place % 4 === 3 ? 255 : grey(place >> 2))));
}

/** Without `levels`, it clears the canvas. */
export function paint(canvas, width, height, levels, colours) {
  let image = buffers.get(canvas);
  if (image?.width !== width || image.height !== height) {
    Object.assign(canvas, { width, height });
    image = new ImageData(width, height);
    buffers.set(canvas, image);
  }
  const context = canvas.getContext("2d");
  if (!levels) return context.clearRect(0, 0, width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let place = 0; place < pixels.length; place++) pixels[place] = colours[levels[place]];
  context.putImageData(image, 0, 0);
}
