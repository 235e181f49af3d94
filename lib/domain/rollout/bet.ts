// A test that can be read after every event. docs/review-and-release.md gives the method and its error rates.

import { sumOf } from '@/lib/util/collections';

/** How many times as likely the events might be as they should be. There is a bet on each ratio. */
const RATIOS = [1.5, 3, 10, 50];

export type Bet = { bets: number; wealth: number[] };

export const emptyBet = (): Bet => ({ bets: 0, wealth: RATIOS.map(() => 0) });

/** If hits are no more likely than their `chance`, this ever reaches 100 in at most 1 test in 100. */
export const evidenceOfBet = ({ wealth }: Bet): number => sumOf(wealth) / wealth.length;

/** Bets that hits are more likely than `chance`. It changes `bet` in place. */
export function placeBet(bet: Bet, isHit: boolean, chance: number): void {
  // The stakes sum to 1. Adding them gradually lets a bet recover from a long healthy period.
  const stake = 1 / (++bet.bets * (bet.bets + 1));
  bet.wealth = RATIOS.map((ratio, index) => {
    const odds = (isHit ? ratio : 1) / (1 - chance + chance * ratio);
    // Capped, since JSON has no infinity and an unguarded rollout goes on counting.
    return Math.min(((bet.wealth[index] ?? 0) + stake) * odds, 1e12);
  });
}
