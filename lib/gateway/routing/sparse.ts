import type { Features } from './features';

/** Ids are folded into this array. Two features of a pair of texts rarely share a place, and then add little. */
const scratch = new Float32Array(2 ** 18);
const PLACE = scratch.length - 1;

/** Weighs each feature of a bag, and scales the result to length 1. */
export function unitVector(bag: Map<number, number>, weigh: (id: number, count: number) => number): Features {
  const vector = { ids: new Int32Array(bag.size), weights: new Float32Array(bag.size) };
  let [at, squares] = [0, 0];
  bag.forEach((count, id) => {
    vector.ids[at] = id;
    vector.weights[at] = weigh(id, count);
    squares += (vector.weights[at++] as number) ** 2;
  });
  const length = Math.sqrt(squares);
  while (at--) (vector.weights[at] as number) /= length;
  return vector;
}

/** The dot product of one vector with each of the others. */
export function dotsWith(one: Features, others: Features[]): number[] {
  one.ids.forEach((id, at) => {
    scratch[id & PLACE] = one.weights[at] as number;
  });
  const dots = others.map(({ ids, weights }) => {
    let sum = 0;
    for (let at = 0; at < ids.length; at++)
      sum += (weights[at] as number) * (scratch[(ids[at] as number) & PLACE] as number);
    return sum;
  });
  for (const id of one.ids) scratch[id & PLACE] = 0;
  return dots;
}
