// biome-ignore-all lint/suspicious/noArrayIndexKey: lines and tokens have no identity but their place
import { Highlight, type Token } from 'prism-react-renderer';
import { cn } from '@/components/ui/cn';
import { CopyButton } from './copy';

/** Highlighting more characters than this would freeze the page. */
const MAX_HIGHLIGHTED = 60_000;
const MAX_INDENT = 16;
/** The colours come from the `.token` rules in globals.css. */
const NO_THEME = { plain: {}, styles: [] };

export interface Snippet {
  label: string;
  code: string;
  /** A Prism language or a file's extension. */
  language?: string;
}

interface CodeBlockProps extends Snippet {
  /** No limit on the height. */
  full?: boolean;
}

export function CodeBlock({ label, code, language = 'text', full }: CodeBlockProps) {
  return (
    <figure aria-label={label} className="min-w-0 overflow-clip rounded-lg border bg-canvas">
      <figcaption className="flex h-8 items-center justify-between gap-2 border-b pr-0.5 pl-3 text-xs font-medium text-muted">
        <span className="truncate">{label}</span>
        <CopyButton text={code} />
      </figcaption>
      <pre
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        className={cn(
          'ident overflow-y-auto px-3 py-2.5 whitespace-pre-wrap -outline-offset-2 wrap-anywhere',
          !full && 'max-h-96',
        )}
      >
        {code.length > MAX_HIGHLIGHTED ? code : <Highlighted code={code.trimEnd()} language={language} />}
      </pre>
    </figure>
  );
}

/** Code to paste, shown whole. */
export function Snippets({ snippets }: { snippets: Snippet[] }) {
  return snippets.map((snippet) => <CodeBlock key={snippet.label} full {...snippet} />);
}

/** A wrapped line keeps its indent, so that nesting stays readable. */
function hangingIndent(tokens: Token[]) {
  const line = tokens.map(({ content }) => content).join('');
  const width = Math.min(Math.max(line.search(/\S/), 0), MAX_INDENT);
  return { paddingLeft: `${width}ch`, textIndent: `-${width}ch` };
}

function Highlighted({ code, language }: { code: string; language: string }) {
  return (
    <Highlight code={code} language={language} theme={NO_THEME}>
      {({ tokens: lines, getTokenProps }) => (
        <code>
          {lines.map((tokens, line) => (
            <div key={line} style={hangingIndent(tokens)}>
              {tokens.map((token, place) => (
                <span key={place} {...getTokenProps({ token })} />
              ))}
            </div>
          ))}
        </code>
      )}
    </Highlight>
  );
}
