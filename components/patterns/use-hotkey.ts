import { useEffect, useEffectEvent } from 'react';

interface HotkeyOptions {
  enabled?: boolean;
  /** If false, holding the key down acts once. */
  repeats?: boolean;
}

/** `mod+k` is with Cmd or Ctrl. A plain key is ignored while the person types or a menu or dialog has the focus. */
export function useHotkey(
  hotkey: string,
  action: () => void,
  { enabled = true, repeats = true }: HotkeyOptions = {},
): void {
  const act = useEffectEvent(action);
  useEffect(() => {
    if (!enabled) return;
    function listen(event: KeyboardEvent) {
      const withModifier = event.metaKey || event.ctrlKey;
      const pressed = `${withModifier ? 'mod+' : ''}${event.key}`;
      if (pressed !== hotkey || event.altKey || event.defaultPrevented || event.isComposing) return;
      const taken = withModifier
        ? '[role=dialog]'
        : 'input:not([type=checkbox]), textarea, select, [contenteditable], [role=dialog], [role=menu]';
      if (event.target instanceof Element && event.target.closest(taken)) return;
      event.preventDefault();
      if (repeats || !event.repeat) act();
    }
    window.addEventListener('keydown', listen);
    return () => window.removeEventListener('keydown', listen);
  }, [hotkey, enabled, repeats]);
}
