import NextLink from 'next/link';
import type { ComponentProps } from 'react';

/** Every page reads its data in the browser, so a prefetch would cost a request for each link and save almost nothing. */
export function Link(props: ComponentProps<typeof NextLink>) {
  return <NextLink prefetch={false} {...props} />;
}
