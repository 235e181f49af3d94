import { createContext, use } from 'react';

export const ServerText = createContext((text: string) => text);

/** Puts a sentence from the server into the person's language. What a model was told is shown as it was sent. */
export const useServerText = () => use(ServerText);
