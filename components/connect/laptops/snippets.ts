export type Installer = 'sync' | 'skills';

interface HookChoices {
  origin: string;
  key: string;
  installer: Installer;
  sendsPrompt: boolean;
}

/** Later versions of `skills` do not start on Node 20. */
export const installCommandFor = (installer: Installer, origin: string, key: string): string =>
  installer === 'sync'
    ? `SKILLOPS_KEY=${key} skillops sync --url '${origin}'`
    : `DO_NOT_TRACK=1 npx skills@1.5.18 add '${origin}/k/${key}'`;

/** The part of Claude Code's settings.json that reports each use. */
export function hookSettingsFor({ origin, key, installer, sendsPrompt }: HookChoices): string {
  const hook =
    installer === 'sync'
      ? {
          type: 'command',
          command: `SKILLOPS_KEY=${key} skillops hook --url '${origin}'${sendsPrompt ? ' --prompt' : ''}`,
          async: true,
        }
      : {
          type: 'http',
          url: `${origin}/api/v1/hooks/claude-code`,
          headers: { Authorization: `Bearer ${key}` },
          timeout: 3,
        };
  const [ofSkill, always] = [[{ matcher: 'Skill', hooks: [hook] }], [{ hooks: [hook] }]];
  // An HTTP hook posts the whole event, and the last two events hold the prompt.
  const events = {
    PostToolUse: ofSkill,
    UserPromptExpansion: (installer === 'sync' || sendsPrompt) && always,
    UserPromptSubmit: installer === 'skills' && sendsPrompt && always,
  };
  const lines = Object.entries(events).flatMap(([name, groups]) =>
    groups ? `    "${name}": ${JSON.stringify(groups)}` : [],
  );
  return `{\n  "hooks": {\n${lines.join(',\n')}\n  }\n}`;
}
