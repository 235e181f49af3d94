import { type ReactNode, useId } from 'react';

export interface ControlProps {
  id: string;
  'aria-describedby': string;
  'aria-invalid': boolean;
}

interface FieldProps {
  label: ReactNode;
  /** Stands beside the label without being part of the control's name. */
  aside?: ReactNode;
  hint?: ReactNode;
  error?: string;
  children: (control: ControlProps) => ReactNode;
}

/** Ties a label, a hint and an error to one control. */
export function Field({ label, aside, hint, error, children }: FieldProps) {
  const id = useId();
  return (
    <div className="min-w-0 space-y-1.5">
      <div className="flex flex-wrap items-center gap-x-2">
        <label htmlFor={id} className="font-medium wrap-anywhere">
          {label}
        </label>
        {aside}
      </div>
      {children({ id, 'aria-describedby': `${id}-notes`, 'aria-invalid': Boolean(error) })}
      <div id={`${id}-notes`} className="space-y-0.5 text-xs wrap-anywhere empty:hidden">
        {error && <p className="font-medium text-bad">{error}</p>}
        {hint && <p className="text-muted">{hint}</p>}
      </div>
    </div>
  );
}
