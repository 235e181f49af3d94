import { mapInSlices } from '@/lib/platform/pacing';
import { quantile, sumOf } from '@/lib/util/collections';
import { OFF_TOPIC_QUERIES } from './off-topic';
import type { RoutingProfile } from './profile';

export type VectorOf = (text: string) => Float32Array;

/** Keeps a skill whose texts span many directions from fitting every query. */
const RIDGE = 0.5;
/** How much of a skill's baseline is its own, the rest being the catalogue's. */
const OWN_BASELINE = 0.5;
const LIFT_QUANTILE = 0.8;
export const MAX_TEXTS = 50;

export const embeddedTexts = ({ passage, triggers, examples, negatives }: RoutingProfile): string[] => [
  passage,
  // One more, for when calibration holds one out.
  ...triggers.slice(0, MAX_TEXTS + 1),
  ...examples,
  ...negatives.slice(0, MAX_TEXTS),
];

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

/** Gram-Schmidt with a ridge: a query's squared products with these sum to how much of it the texts explain. */
function axesOf(texts: Float32Array[]): Float32Array[] {
  const axes: Float32Array[] = [];
  for (const text of texts) {
    const axis = text.slice();
    let remaining = 1 + RIDGE;
    for (const earlier of axes) {
      const along = dot(earlier, text);
      remaining -= along ** 2;
      for (let at = 0; at < axis.length; at++) (axis[at] as number) -= along * (earlier[at] as number);
    }
    axes.push(axis.map((value) => value / Math.sqrt(remaining)));
  }
  return axes;
}

interface EmbeddedSkill {
  axes: Float32Array[];
  negatives: Float32Array[];
  /** What unrelated text scores: on the passage alone, and with the triggers. */
  baseline: Fit;
  /** From 0 for a skill with no triggers to 1 for one with the catalogue's usual number. */
  richness: number;
}
type Fit = [passage: number, whole: number];

function fitOf(axes: Float32Array[], query: Float32Array): Fit {
  const squares = axes.map((axis) => dot(axis, query) ** 2);
  return [Math.sqrt(squares[0] ?? 0), Math.sqrt(sumOf(squares))];
}

const meanFit = (fits: Fit[]): Fit =>
  [0, 1].map((part) => sumOf(fits.map((fit) => fit[part] ?? 0)) / (fits.length || 1)) as Fit;
const above = (value: number, baseline: number): number => (value - baseline) / Math.max(1 - baseline, 0.01);

interface SkillSpace {
  texts: Float32Array[];
  axes: Float32Array[];
  baseline: Fit;
}

/** By the vector of a skill's passage: its own space, and those from which calibration held texts out. */
const spaces = new WeakMap<Float32Array, SkillSpace[]>();
const SPACES_PER_SKILL = 4;

/** Cached, so that a rebuild works only on the skills that changed. */
function spaceOf(texts: Float32Array[], background: Float32Array[]): SkillSpace {
  const passage = texts[0] as Float32Array;
  const known = spaces.get(passage) ?? [];
  const same = known.find(
    (one) => one.texts.length === texts.length && one.texts.every((text, at) => text === texts[at]),
  );
  if (same) return same;
  const axes = axesOf(texts);
  const space = { texts, axes, baseline: meanFit(background.map((offTopic) => fitOf(axes, offTopic))) };
  spaces.set(passage, [space, ...known].slice(0, SPACES_PER_SKILL));
  return space;
}

/** Scores a query's vector against the space that each skill's passage, triggers and learnt examples span. */
export class EmbeddingIndex {
  private constructor(
    private readonly rows: EmbeddedSkill[],
    private readonly liveCount: number,
  ) {}

  static async of(
    profiles: RoutingProfile[],
    liveCount: number,
    richness: number[],
    vectorOf: VectorOf,
  ): Promise<EmbeddingIndex> {
    const background = OFF_TOPIC_QUERIES.map(vectorOf);
    const rows = await mapInSlices(profiles, ({ passage, triggers, examples, negatives }, row): EmbeddedSkill => {
      const { axes, baseline } = spaceOf(
        [passage, ...triggers.slice(0, MAX_TEXTS), ...examples].map(vectorOf),
        background,
      );
      return { axes, negatives: negatives.slice(0, MAX_TEXTS).map(vectorOf), baseline, richness: richness[row] ?? 0 };
    });
    const usual = meanFit(rows.slice(0, liveCount || undefined).map(({ baseline }) => baseline));
    for (const row of rows) {
      const expected = [usual[0], usual[0] + row.richness * (usual[1] - usual[0])];
      row.baseline = row.baseline.map(
        (own, part) => OWN_BASELINE * own + (1 - OWN_BASELINE) * (expected[part] ?? 0),
      ) as Fit;
    }
    return new EmbeddingIndex(rows, liveCount);
  }

  score(query: Float32Array): { meaning: number[]; negatives: number[] } {
    const fits = this.rows.map(
      ({ axes, baseline }) => fitOf(axes, query).map((fit, part) => above(fit, baseline[part] ?? 0)) as Fit,
    );
    // A query resembles any trigger more than any description, so a skill without triggers would never win. Such
    // a skill is given the score that triggers usually add to other skills.
    const gains = fits
      .slice(0, this.liveCount)
      .flatMap(([passage, whole], row) => (this.rows[row]?.richness === 1 ? whole - passage : []));
    const lift = Math.max(0, quantile(gains, LIFT_QUANTILE));
    const bounded = (score: number): number => Math.max(0, Math.min(1, score));
    return {
      meaning: this.rows.map(({ richness }, row) => bounded((fits[row] as Fit)[1] + lift * (1 - richness))),
      negatives: this.rows.map(({ negatives, baseline }) =>
        Math.max(0, ...negatives.map((text) => bounded(above(dot(text, query) / Math.sqrt(1 + RIDGE), baseline[0])))),
      ),
    };
  }
}
