import type { Files } from '@/lib/testing/files';

export const HOSTILE = '<img src=x onerror="document.title=1"><b>bold</b>';

const ECHO = 'export default (input) => input;';

const shipping = {
  type: 'object',
  required: ['to'],
  properties: {
    to: { $ref: '#/$defs/address' },
    parcels: { type: 'array', items: { type: 'object', properties: { grams: { type: 'integer' } } } },
    speed: { enum: ['slow', 'fast'] },
    insured: { type: 'boolean' },
    extras: { type: 'object' },
  },
  $defs: { address: { type: 'object', required: ['city'], properties: { city: { type: 'string' } } } },
};

export function skillFile(name: string, description: string, more = ''): string {
  return `---\nname: ${name}\ndescription: ${JSON.stringify(description)}\nread_only: true\n${more}\n---\n`;
}

/** Served beside the sample skills, for what those are too well behaved to show. */
export const EXTRA_SKILLS: Files = {
  'quote/SKILL.md': skillFile('quote', 'Quote a shipment.'),
  'quote/schema.json': JSON.stringify(shipping),
  'quote/handler.js': ECHO,
  'hostile/SKILL.md': `${skillFile('hostile', HOSTILE, 'parameters: { text: { type: string } }')}
${HOSTILE}

![a picture](/picture.png) [a link](javascript:void(0))`,
  'hostile/handler.js': 'export default ({ text }) => { console.log(text); throw new Error(text); };',
  'greet/SKILL.md': skillFile('greet', 'Say hello politely.'),
  'greet/handler.js': "export default () => ({ said: 'hello' });",
  'broken/SKILL.md': skillFile('broken', 'Needs a skill that is not there.', 'dependencies: [nowhere]'),
  'broken/handler.js': ECHO,
};
