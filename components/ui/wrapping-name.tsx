import { Fragment } from 'react';

/** A name such as `create_return_order`, which wraps after an underscore where room is short. */
export function WrappingName({ name }: { name: string }) {
  return name.split(/(?<=_)/).map((word, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: the words of a name have no identity but their place
    <Fragment key={index}>
      {word}
      <wbr />
    </Fragment>
  ));
}
