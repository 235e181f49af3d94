import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { javascript } from '@codemirror/lang-javascript';
import { python } from '@codemirror/lang-python';
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from '@codemirror/language';
import { setDiagnostics } from '@codemirror/lint';
import { Compartment, Transaction } from '@codemirror/state';
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view';
import { tagHighlighter, tags } from '@lezer/highlight';
import { useEffect, useEffectEvent, useRef } from 'react';
import type { ControlProps } from '@/components/ui/field';
import type { HandlerCode } from '@/lib/control/sources/editor/schema';
import { DAY_MS } from '@/lib/util/time';

interface CodeEditorProps extends HandlerCode, ControlProps {
  label: string;
  faultyLine?: number;
  /** What is wrong with that line. */
  fault?: string;
  onChange: (code: string) => void;
}

const LANGUAGES = {
  typescript: [javascript({ typescript: true }), indentUnit.of('  ')],
  python: [python(), indentUnit.of('    ')],
};

/** The classes that colour every other piece of code in the console. */
const HIGHLIGHTER = tagHighlighter([
  { tag: tags.keyword, class: 'token keyword' },
  { tag: [tags.string, tags.regexp], class: 'token string' },
  { tag: [tags.number, tags.bool, tags.null], class: 'token number' },
  { tag: [tags.comment, tags.punctuation, tags.operator], class: 'token comment' },
]);

/** Uses the console's CSS variables, so it follows the light and dark themes. */
const THEME = EditorView.theme({
  '&': { maxHeight: 'min(32rem, 70vh)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { font: 'inherit', overflow: 'auto' },
  '.cm-content, .cm-gutter': { minHeight: '9rem' },
  '.cm-content': { caretColor: 'var(--color-ink)' },
  '.cm-gutters': { background: 'var(--color-canvas)', color: 'var(--color-muted)', borderColor: 'var(--color-line)' },
  '.cm-lintRange-error': { background: 'var(--color-bad-soft)', textDecoration: 'underline wavy var(--color-bad)' },
  '.cm-tooltip': { background: 'var(--color-surface)', borderColor: 'var(--color-edge)' },
});

/** Someone who only tabs through the form must not indent the code. Tab indents after a click or any other key. */
const TAB_PASSES_AT_FIRST = EditorView.domEventObservers({
  focus: (_, editor) => editor.setTabFocusMode(DAY_MS),
  click: (_, editor) => editor.setTabFocusMode(false),
});

const attributes = new Compartment();

/** CodeMirror, as a controlled input. Import it lazily: it is large. */
export default function CodeEditor({
  language,
  code,
  label,
  faultyLine,
  fault,
  onChange,
  ...control
}: CodeEditorProps) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  // CodeMirror uses only `\n`. A file keeps its own line ends, or its diff would show every line as changed.
  const text = code.replace(/\r\n?/g, '\n');
  const report = useEffectEvent((typed: string) => {
    if (typed !== text) onChange(code.includes('\r\n') ? typed.replaceAll('\n', '\r\n') : typed);
  });

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      extensions: [
        LANGUAGES[language],
        THEME,
        lineNumbers(),
        history(),
        indentOnInput(),
        bracketMatching(),
        highlightSpecialChars(),
        syntaxHighlighting(HIGHLIGHTER),
        keymap.of([...defaultKeymap, ...historyKeymap, indentWithTab]),
        TAB_PASSES_AT_FIRST,
        attributes.of([]),
        EditorView.lineWrapping,
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (docChanged && !transactions.some((one) => one.annotation(Transaction.remote))) report(state.sliceDoc());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [language]);

  useEffect(() => {
    const editor = view.current;
    if (!editor) return;
    if (editor.state.sliceDoc() !== text)
      editor.dispatch({
        changes: { from: 0, to: editor.state.doc.length, insert: text },
        annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)],
      });
    const { doc } = editor.state;
    const line = faultyLine && doc.line(Math.min(faultyLine, doc.lines));
    const marks = line ? [{ from: line.from, to: line.to, severity: 'error' as const, message: fault ?? '' }] : [];
    const named = { ...control, 'aria-invalid': String(control['aria-invalid']), 'aria-label': label, tabindex: '0' };
    editor.dispatch(setDiagnostics(editor.state, marks), {
      effects: attributes.reconfigure(EditorView.contentAttributes.of(named)),
    });
  });

  return (
    <div
      ref={parent}
      className="ident overflow-clip rounded-lg border border-edge bg-surface shadow-card -outline-offset-1 focus-within:outline-2 has-aria-invalid:border-bad has-aria-invalid:outline-bad"
    />
  );
}
