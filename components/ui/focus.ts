/** When the control that had the focus has gone, the keyboard goes on from the page's heading. */
export function recoverFocus(): void {
  if (document.activeElement === document.body) document.querySelector('h1')?.focus({ preventScroll: true });
}
