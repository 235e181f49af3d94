import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { RequirePermission } from '@/components/shell/session';
import { DocumentForm } from './document-form';
import { FirstCall, type Proposed } from './first-call';
import { OperationPicker } from './operation-picker';
import { useDocument } from './use-document';

/** Leads from an OpenAPI document to its review, and then to a first call and its trace. It needs a page's full width. */
export function OpenApiImport() {
  const [document, setDocument] = useDocument();
  const [proposed, setProposed, forgetProposed] = usePersistedState<Proposed | null>('openapi import', null);
  function onProposed(next: Proposed) {
    setProposed(next);
    setDocument(null);
    scrollTo(0, 0);
  }
  return (
    <RequirePermission to="importSkills">
      <div className="@container space-y-5">
        {proposed && !document ? (
          <FirstCall {...proposed} onRestart={forgetProposed} />
        ) : (
          <DocumentForm document={document} onRead={setDocument} />
        )}
        {document && (
          <OperationPicker
            key={`${document.label} ${document.result.api_name} ${document.result.needs_base_url}`}
            document={document}
            onProposed={onProposed}
          />
        )}
      </div>
    </RequirePermission>
  );
}
