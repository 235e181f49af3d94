// Builds the lexical index's tables. Each weight depends on the whole catalogue, so one edit changes them all. Reading a
// skill's texts is cached, and what is left here is arithmetic on typed arrays.

import { mapInSlices } from '@/lib/platform/pacing';
import { sumOf } from '@/lib/util/collections';
import { type Features, featuresOf, isWord } from './features';
import type { RoutingProfile } from './profile';
import { SlotBag } from './slot-bag';

const FIELD_WEIGHTS = [
  ['name', 2],
  ['description', 1],
  ['parameters', 0.7],
] as const;
const [K1, B] = [0.8, 0.5];
export const IDF_POWER = 0.6;
/** A learnt example counts less than a trigger, so that many of them do not drown what the author wrote. */
const EXAMPLE_WEIGHT = 0.7;

export type WeightedText = [Features, weight: number];

export interface Postings {
  /** Numbers the features from 0. */
  slotOf: Map<number, number>;
  /** For each slot, how many live skills have its feature. */
  frequencies: Int32Array;
  /** A slot's postings run from its start to that of the next slot. */
  starts: Int32Array;
  rows: Int32Array;
  /** For each posting, its weight in that row's unit vector and its BM25 weight. */
  weights: Float32Array;
  /** Rows after the profiles are negative examples. This gives the profile that each belongs to. */
  negativeOwners: number[];
}

interface SlottedText {
  slots: number[];
  counts: Float32Array;
  weight: number;
}

/** The fields make one bag together, and each query makes one alone. */
interface SlottedRow {
  fields: SlottedText[];
  queries: SlottedText[];
}

export const ownText = (profile: RoutingProfile): WeightedText[] =>
  FIELD_WEIGHTS.map(([field, weight]) => [featuresOf(profile[field]), weight]);
export const damped = (count: number): number => (count > 1 ? 1 + Math.log(count) : count);
export const rarity = (frequency: number, liveCount: number): number => 1 + Math.log((liveCount + 1) / (frequency + 1));

async function slotRows(profiles: RoutingProfile[], slotOf: Map<number, number>): Promise<SlottedRow[]> {
  function slotted([{ ids, weights }, weight]: WeightedText): SlottedText {
    const slots = new Array<number>(ids.length);
    for (let at = 0; at < ids.length; at++) {
      const id = ids[at] as number;
      slots[at] = slotOf.get(id) ?? slotOf.set(id, slotOf.size).size - 1;
    }
    return { slots, counts: weights, weight };
  }
  const all = (texts: string[], weight: number): SlottedText[] =>
    texts.map((text) => slotted([featuresOf(text), weight]));
  const skills = await mapInSlices(profiles, (profile) => ({
    fields: ownText(profile).map(slotted),
    queries: [...all(profile.triggers, 1), ...all(profile.examples, EXAMPLE_WEIGHT)],
  }));
  const negatives = profiles.flatMap((profile) => profile.negatives);
  return skills.concat(await mapInSlices(negatives, (text) => ({ fields: all([text], 1), queries: [] })));
}

function fill(bag: SlotBag, texts: SlottedText[]): SlotBag {
  bag.clear();
  for (const { slots, counts, weight } of texts)
    for (let at = 0; at < slots.length; at++) bag.add(slots[at] as number, weight * (counts[at] as number));
  return bag;
}

/** Adds the bag's TF-IDF unit vector, times `share`, to `sum`. */
function addUnitVector(sum: SlotBag, bag: SlotBag, share: number, idf: Float64Array): void {
  const { slots, values, size } = bag;
  for (let at = 0; at < size; at++) {
    const slot = slots[at] as number;
    values[slot] = damped(values[slot] as number) * (idf[slot] as number);
  }
  const norm = bag.norm() / share;
  for (let at = 0; at < size; at++) sum.add(slots[at] as number, (values[slots[at] as number] as number) / norm);
}

/** Document frequencies come from the first `liveCount` profiles, so candidates and shadows cannot change other scores. */
export async function postingsOf(profiles: RoutingProfile[], liveCount: number): Promise<Postings> {
  const slotOf = new Map<number, number>();
  const all = await slotRows(profiles, slotOf);
  const { size } = slotOf;
  const isWordSlot = Uint8Array.from([...slotOf.keys()], (id) => Number(isWord(id)));
  const [whole, part, centroid] = [new SlotBag(size), new SlotBag(size), new SlotBag(size)];
  const [frequencies, starts] = [new Int32Array(size), new Int32Array(size + 1)];

  const lengths = await mapInSlices(all, ({ fields, queries }, row) => {
    fill(whole, [...fields, ...queries]);
    let length = 0;
    for (let at = 0; at < whole.size; at++) {
      const slot = whole.slots[at] as number;
      (starts[slot + 1] as number)++;
      if (row < liveCount) (frequencies[slot] as number)++;
      if (isWordSlot[slot]) length += whole.values[slot] as number;
    }
    return length;
  });
  const meanLength = sumOf(lengths.slice(0, liveCount)) / liveCount;
  for (let slot = 0; slot < size; slot++) (starts[slot + 1] as number) += starts[slot] as number;
  const idf = Float64Array.from(frequencies).map((frequency) => rarity(frequency, liveCount) ** IDF_POWER);

  const rows = new Int32Array(starts[size] as number);
  const weights = new Float32Array(2 * rows.length);
  const next = starts.slice();
  await mapInSlices(all, ({ fields, queries }, row) => {
    fill(whole, [...fields, ...queries]);
    addUnitVector(centroid.clear(), fill(part, fields), 1, idf);
    for (const query of queries) addUnitVector(centroid, fill(part, [{ ...query, weight: 1 }]), query.weight, idf);
    const norm = centroid.norm();
    const saturation = K1 * (1 - B + B * (meanLength ? (lengths[row] as number) / meanLength : 1));
    for (let at = 0; at < centroid.size; at++) {
      const slot = centroid.slots[at] as number;
      const place = (next[slot] as number)++;
      const count = whole.values[slot] as number;
      rows[place] = row;
      weights[2 * place] = (centroid.values[slot] as number) / norm;
      weights[2 * place + 1] = row < profiles.length ? count / (count + saturation) : 0;
    }
  });
  const negativeOwners = profiles.flatMap(({ negatives }, row) => negatives.map(() => row));
  return { slotOf, frequencies, starts, rows, weights, negativeOwners };
}
