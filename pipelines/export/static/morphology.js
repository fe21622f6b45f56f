/** Operations on a mask: a plane `{data, width, height}` that is nonzero where it is set. */

const DIAGONAL_STEP = Math.SQRT2;

/**
 * Return each pixel's chamfer distance to the nearest one for which `isTarget(index)` is true. Pixels
 * beyond the `targetSides`, which are booleans for left, right, top and bottom, are targets too.
 */
export function computeDistances({ width, height }, isTarget, targetSides = []) {
  const distances = new Float32Array(width * height).map((_, index) => (isTarget(index) ? 0 : Infinity));
  const [left, right, top, bottom] = [0, 1, 2, 3].map((side) => (targetSides[side] ? 0 : Infinity));
  const getDistance = (x, y) => {
    if (x < 0 || x >= width) return x < 0 ? left : right;
    if (y < 0 || y >= height) return y < 0 ? top : bottom;
    return distances[y * width + x];
  };
  for (const step of [1, -1]) {
    for (let index = step > 0 ? 0 : distances.length - 1; index >= 0 && index < distances.length; index += step) {
      const x = index % width;
      const y = (index - x) / width;
      const straight = Math.min(getDistance(x - step, y), getDistance(x, y - step));
      const diagonal = Math.min(getDistance(x - 1, y - step), getDistance(x + 1, y - step));
      distances[index] = Math.min(distances[index], straight + 1, diagonal + DIAGONAL_STEP);
    }
  }
  return distances;
}

/** Return the data of a mask, 255 on those 8-connected components of `isSet(index)` that pass `isKept(indices)`. */
export function selectComponents({ width, height }, isSet, isKept) {
  const [selected, isVisited] = [new Uint8Array(width * height), new Uint8Array(width * height)];
  for (let start = 0; start < selected.length; start++) {
    if (isVisited[start] || !isSet(start)) continue;
    const indices = [start];
    isVisited[start] = 1;
    for (const index of indices) {
      const x = index % width;
      for (let row = index - width; row <= index + width; row += width) {
        for (let neighbour = row - (x > 0); neighbour <= row + (x < width - 1); neighbour++) {
          if (isVisited[neighbour] !== 0 || !isSet(neighbour)) continue;
          isVisited[neighbour] = 1;
          indices.push(neighbour);
        }
      }
    }
    if (isKept(indices)) for (const index of indices) selected[index] = 255;
  }
  return selected;
}

export function countNonzero(values) {
  return values.reduce((count, value) => count + (value > 0), 0);
}

/** Return the value below which `fraction` of `values` lie. */
export function computeQuantile(values, fraction) {
  return Float32Array.from(values).sort()[Math.floor(fraction * (values.length - 1))];
}
