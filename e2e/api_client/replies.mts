// Keeps the server's replies as source text, so that the compiler can hold each against the client's own types.
import { writeFileSync } from 'node:fs';

const checks = new Set<string>();

/** Notes that value must be of the named type: one of Client, or of Schema, which is generated from the server's OpenAPI. */
export function check<T>(type: string, value: T): T {
  checks.add(`(${JSON.stringify(value)}) satisfies ${type};`);
  return value;
}

type Tagged = { kind: string; [field: string]: unknown };

// The generated unions give each member two different kinds, so nothing fits them. A part is checked against its own member.
function checkParts(type: string, value: object, suffixes: Record<string, string>): void {
  const rest: Record<string, unknown> = { ...value };
  for (const [field, suffix] of Object.entries(suffixes)) {
    const part = rest[field] as Tagged | undefined;
    if (part) check(`Schema.${part.kind.replace('MCP', 'Mcp')}${suffix}`, part);
    delete rest[field];
  }
  check(`Omit<${type}, '${Object.keys(suffixes).join("' | '")}'>`, rest);
}

export function checkInfo<T extends object>(info: T): T {
  checkParts('Schema.ConversationInfo', info, { agent: 'Output', workspace: 'Output', confirmation_policy: 'Output' });
  const { stats } = info as { stats: { usage_to_metrics: object } };
  check('Record<string, Schema.MetricsSnapshot>', stats.usage_to_metrics);
  return info;
}

export function checkEvent(event: { kind: string }): void {
  checkParts(`Schema.${event.kind}`, event, { action: '', observation: '' });
}

export function writeChecks(): void {
  writeFileSync(
    'checks.mts',
    [
      `import type * as Client from '@openhands/typescript-client';`,
      `import type * as Schema from './node_modules/@openhands/typescript-client/dist/generated/agent-server-schema.js';`,
      '// @ts-expect-error: were the types not found, anything would pass',
      `({ kind: 'MessageEvent', source: 'user' }) satisfies Schema.MessageEvent;`,
      ...checks,
    ].join('\n'),
  );
}
