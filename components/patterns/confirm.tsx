import { createContext, type ReactNode, use, useState } from 'react';
import { useTranslations } from 'use-intl';
import { Dialog } from '@/components/ui/dialog';
import { Form, TextField } from './form';

interface Question {
  title: string;
  text: string;
  /** Who or what is affected. */
  details?: ReactNode;
  action: string;
  danger?: boolean;
  /** For an act that cannot be reversed: the name that must be typed first. */
  typed?: string;
  onConfirm: () => void;
}

const Ask = createContext<(question: Question) => void>(() => {});

export const useConfirm = () => use(Ask);

export function ConfirmProvider({ children }: { children: ReactNode }) {
  const [question, setQuestion] = useState<Question | null>(null);
  return (
    <Ask value={setQuestion}>
      {children}
      {question && <Confirmation question={question} onClose={() => setQuestion(null)} />}
    </Ask>
  );
}

function Confirmation({ question, onClose }: { question: Question; onClose: () => void }) {
  const t = useTranslations('common');
  const [name, setName] = useState('');
  const { title, text, details, action, danger, typed, onConfirm } = question;
  function confirm() {
    onClose();
    onConfirm();
  }
  return (
    <Dialog title={title} description={text} onClose={onClose}>
      <Form
        onSubmit={confirm}
        onCancel={onClose}
        submit={action}
        submitProps={{ variant: danger ? 'danger' : 'primary', disabled: Boolean(typed) && name.trim() !== typed }}
      >
        {details}
        {typed && (
          <TextField
            label={t('typeToConfirm', { name: typed })}
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
        )}
      </Form>
    </Dialog>
  );
}
