import { useEffect, useRef } from 'react';

const CURRENT = '[aria-selected=true], [aria-current=page], [aria-current=true]';

/**
 * A ref for a box that scrolls sideways, such as a row of tabs on a phone. Whenever `current` changes, the box scrolls
 * to its current item. `scrollIntoView` would move the page too.
 */
export function useCentreCurrent<Box extends HTMLElement>(current: string | undefined) {
  const ref = useRef<Box>(null);
  useEffect(() => {
    const box = ref.current;
    const item = current && box?.querySelector(CURRENT);
    if (box && item) box.scrollLeft += middleOf(item) - middleOf(box);
  }, [current]);
  return ref;
}

function middleOf(element: Element): number {
  const { left, width } = element.getBoundingClientRect();
  return left + width / 2;
}
