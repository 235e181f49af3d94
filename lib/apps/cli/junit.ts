export interface TestCaseReport {
  suite: string;
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  message: string;
  file?: string | null;
  line?: number | null;
}

/** XML 1.0 cannot hold most control characters, even as references. */
const escapeXml = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[^\t\n\r -\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd')
    .replace(/[&<>"\n]/g, (char) => `&#${char.charCodeAt(0)};`);

const attributes = (values: Record<string, unknown>): string =>
  Object.entries(values)
    .flatMap(([name, value]) => (value === undefined || value === null ? [] : ` ${name}="${escapeXml(String(value))}"`))
    .join('');

/** The JUnit XML that CI services read. */
export function junitOf(cases: TestCaseReport[]): string {
  const count = (status: TestCaseReport['status']) => cases.filter((one) => one.status === status).length;
  const totals = {
    name: 'skillops eval',
    tests: cases.length,
    failures: count('failed'),
    errors: 0,
    skipped: count('skipped'),
  };
  const lines = cases.map(({ suite, name, status, message, file, line }) => {
    const tag = status === 'failed' ? 'failure' : 'skipped';
    const inside = status === 'passed' ? '' : `<${tag}${attributes({ message })}>${escapeXml(message)}</${tag}>`;
    return `    <testcase${attributes({ classname: suite, name, file, line })}>${inside}</testcase>`;
  });
  const head = ['<?xml version="1.0" encoding="UTF-8"?>', '<testsuites>', `  <testsuite${attributes(totals)}>`];
  return [...head, ...lines, '  </testsuite>', '</testsuites>', ''].join('\n');
}
