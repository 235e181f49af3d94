export { EditorPage as default } from '@/components/editor/editor-page';
