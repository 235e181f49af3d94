import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { Button, IconButton } from '@/components/ui/button';

/** `navigator.clipboard` is missing on plain HTTP, where a self-hosted console often runs; the copy command is not. */
function copyText(text: string): boolean {
  function supply(event: ClipboardEvent) {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  }
  document.addEventListener('copy', supply);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  return copied;
}

/** An icon alone, unless it is given a `caption`. With no `text` there is nothing to copy yet. */
export function CopyButton({ text, caption }: { text: string | undefined; caption?: string }) {
  const t = useTranslations('common');
  const [copied, setCopied] = useState(false);
  function copy() {
    setCopied(text !== undefined && copyText(text));
    setTimeout(() => setCopied(false), 1500);
  }
  const props = { icon: copied ? Check : Copy, disabled: text === undefined, onClick: copy };
  return caption ? (
    <Button variant="ghost" {...props}>
      {caption}
    </Button>
  ) : (
    <IconButton label={t(copied ? 'copied' : 'copy')} {...props} />
  );
}

export function CopyableId({ id }: { id: string }) {
  return (
    <span className="-my-1 inline-flex max-w-full items-center gap-0.5 align-middle">
      <span title={id} className="ident truncate">
        {id}
      </span>
      <CopyButton text={id} />
    </span>
  );
}
