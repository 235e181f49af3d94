import { type ClassValue, clsx } from 'clsx';
import { extendTailwindMerge } from 'tailwind-merge';

const merge = extendTailwindMerge({ extend: { theme: { text: ['code'] } } });

/** Joins class names; of two that conflict, the later wins. */
export function cn(...classes: ClassValue[]): string {
  return merge(clsx(classes));
}
