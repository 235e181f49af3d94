import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Encryption, isEncrypted } from './encryption';

const [right, wrong] = [new Encryption('the right key'), new Encryption('another key')];

it('gives any text back to its own key alone, and notices a changed byte', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.nat(), (text, place) => {
      const stored = right.encrypt(text);
      expect([isEncrypted(stored), right.decrypt(stored), wrong.tryDecrypt(stored)]).toEqual([true, text, null]);
      expect(right.encrypt(text)).not.toBe(stored);
      const [format, keyId, data] = stored.split(':');
      const bytes = Buffer.from(data, 'base64url');
      const cut = bytes.subarray(0, place % bytes.length).toString('base64url');
      bytes[place % bytes.length] ^= 1;
      for (const damaged of [cut, bytes.toString('base64url')])
        expect(right.tryDecrypt([format, keyId, damaged].join(':'))).toBeNull();
    }),
    { seed: 7 },
  );
});

it("encrypts with no key but the install's, and says what to do", () => {
  expect(() => new Encryption(null).encrypt('a')).toThrow('set it as SKILLOPS_SECRET_KEY');
  const stale = Object.assign(new Encryption('another key'), { keyId: right.keyId });
  expect([stale.hasKey, stale.state]).toEqual([false, 'wrong']);
  expect(() => stale.encrypt('a')).toThrow('Correct SKILLOPS_SECRET_KEY');
  expect(() => stale.decrypt(right.encrypt('a'))).toThrow('Correct SKILLOPS_SECRET_KEY');
});
