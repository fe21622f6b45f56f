/** CSS colors of strokes. A color is RGBA from 0 to 255, a CSS name with no known value, or null. */

export const WHITE = [255, 255, 255, 255];
const COLOR_TOLERANCE = 16; // levels of 255, so that an off-white pen matches a white background
// The names within that tolerance of white.
const WHITE_NAMES = /^(white(smoke)?|(ghost|floral)white|snow|ivory|azure|aliceblue|mintcream|honeydew|lavenderblush)$/;

export function parseColor(value) {
  if (typeof value !== "string") return null;
  const text = value.replaceAll(" ", "").toLowerCase();
  if (text === "transparent") return [0, 0, 0, 0];
  if (text === "black") return [0, 0, 0, 255];
  if (WHITE_NAMES.test(text)) return WHITE;
  if (/^#([\da-f]{3,4}|[\da-f]{6}|[\da-f]{8})$/.test(text)) {
    const pairs = (text.length < 7 ? text.replace(/\w/g, "$&$&") : text).match(/\w\w/g);
    return [...pairs.map((pair) => parseInt(pair, 16)), 255].slice(0, 4);
  }
  const [, notation, list] = text.match(/^(rgb|hsl)a?\(((?:[\d.]+%?,){2,3}[\d.]+%?)\)$/) ?? [];
  if (!notation) return /^[a-z]+$/.test(text) ? text : null;
  const [first, second, third, alpha = 1] = list.split(",").map(parseFloat);
  const scale = list.split(",")[0].endsWith("%") ? 2.55 : 1;
  const rgb = notation === "rgb" ? [first, second, third].map((level) => level * scale) : convertHsl(first, second, third);
  return [...rgb, 255 * alpha].map(Math.round);
}

export function isTransparent(color) {
  return Array.isArray(color) && color[3] === 0;
}

export function isSameColor(color, other) {
  if (!(Array.isArray(color) && Array.isArray(other))) return color !== null && color === other;
  return [0, 1, 2].every((channel) => Math.abs(color[channel] - other[channel]) <= COLOR_TOLERANCE);
}

/** Convert `hue` in degrees, and `saturation` and `lightness` in percent, to RGB. */
function convertHsl(hue, saturation, lightness) {
  const amplitude = (saturation / 100) * Math.min(lightness, 100 - lightness);
  return [0, 120, 240].map((channelHue) => {
    const distance = Math.abs(((hue - channelHue + 540) % 360) - 180);
    return 2.55 * (lightness + amplitude * Math.min(1, Math.max(-1, (90 - distance) / 30)));
  });
}
