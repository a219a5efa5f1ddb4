// Drives paws with the unmodified OpenHands client. api_client_test.go scripts the model, and does what is asked of the host.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';

import { Agent, AlwaysConfirm, HttpError, NeverConfirm, RemoteConversation, RemoteWorkspace } from '@openhands/typescript-client';
import type { ActionEvent, ConversationErrorEvent, ConversationStateUpdateEvent, Event, MessageEvent, StreamingDeltaEvent } from '@openhands/typescript-client';
import { ConversationClient, LLMMetadataClient, ServerClient } from '@openhands/typescript-client/clients';

import { check, checkEvent, checkInfo, writeChecks } from './replies.mjs';

const [host, apiKey, callersKey] = process.argv.slice(2);
const conversations = new ConversationClient({ host, apiKey });
const terminal = createInterface({ input: process.stdin, output: process.stdout });
const askHost = (deed: string) => terminal.question(`${deed}\n`);
const refused = (status: number) => (error: unknown) => error instanceof HttpError && error.status === status;

/** A conversation with its socket open. */
class Followed {
  readonly events: Event[] = [];
  readonly remote: RemoteConversation;
  private readonly arrivals = new EventEmitter();
  private read = 0;

  private constructor(model: string) {
    const agent = new Agent({ llm: { model, api_key: callersKey } });
    this.remote = new RemoteConversation(agent, new RemoteWorkspace({ host, apiKey, workingDir: '/callers/folder' }), {
      callback: (event) => {
        checkEvent(event);
        this.events.push(event);
        this.arrivals.emit('event');
      },
    });
  }

  static async start(model = 'fake'): Promise<Followed> {
    const c = new Followed(model);
    await c.remote.start();
    await c.remote.startWebSocketClient();
    await c.reaches('idle');
    return c;
  }

  /** Waits for the next event of a kind that passes the test. */
  async next<E>(kind: string, test: (event: E) => boolean = () => true): Promise<E> {
    for (;;) {
      if (this.read === this.events.length) await once(this.arrivals, 'event');
      const event = this.events[this.read++];
      if (event.kind === kind && test(event as E)) return event as E;
    }
  }

  async reaches(status: string): Promise<void> {
    const update = await this.next<ConversationStateUpdateEvent>(
      'ConversationStateUpdateEvent',
      (e) => e.key === 'full_state' && (e.value as { execution_status: string }).execution_status === status,
    );
    checkInfo(update.value as object);
    assert.equal(await this.remote.state.getExecutionStatus(), status);
  }

  async ask(text: string): Promise<void> {
    await this.remote.sendMessage(text);
    await this.remote.run();
  }

  async answers(text: string): Promise<void> {
    await this.next<MessageEvent>('MessageEvent', (e) => e.source === 'agent');
    await this.reaches('finished');
    assert.equal(await this.remote.getAgentFinalResponse(), text);
  }

  file = (name: string) => `${this.remote.workspace.workingDir}/${name}`;

  /** Requires that the log has these kinds, and that the socket gave the same events. */
  async ends(...kinds: string[]): Promise<void> {
    const { items } = await this.remote.state.events.search();
    assert.deepEqual(items.map((e) => e.kind), kinds);
    assert.deepEqual(this.events.filter((e) => !['ConversationStateUpdateEvent', 'StreamingDeltaEvent'].includes(e.kind)), items);
    assert.equal(await this.remote.state.events.count(), items.length);
    assert.deepEqual(await this.remote.state.events.getEventById(items[1].id), items[1]);
    await this.remote.close();
  }
}

const [message, action, observation] = ['MessageEvent', 'ActionEvent', 'ObservationEvent'];

async function sendRunAndStats(): Promise<void> {
  const c = await Followed.start();
  assert.match(c.remote.workspace.workingDir, /workspaces\/api-/);
  await c.remote.sendMessage('one');
  await c.remote.sendMessage('[system: two]');
  const stored = await c.next<MessageEvent>(message, (e) => JSON.stringify(e.llm_message).includes('two'));
  assert.deepEqual(stored.llm_message.content, [{ type: 'text', text: '[system: two]' }]);
  assert.equal((await c.remote.state.refresh()).execution_status, 'idle');
  assert.deepEqual((await c.remote.conversationStats()).usage_to_metrics, {});
  await c.remote.run();
  await c.answers('re: one+\\[system: two]');
  const [metrics] = Object.values((await c.remote.conversationStats()).usage_to_metrics ?? {});
  assert.deepEqual(metrics.accumulated_token_usage, { prompt_tokens: 1101, completion_tokens: 11, cache_read_tokens: 13 });
  assert.equal(metrics.accumulated_cost, 0.0022925); // 1088 at $2, 13 at $0.50 and 11 at $10 a million
  await c.ends(message, message, message);
}

async function confirm(): Promise<void> {
  const c = await Followed.start();
  await c.remote.setConfirmationPolicy({ ...new NeverConfirm() });
  assert.equal(checkInfo(await conversations.getConversation(c.remote.id)).confirmation_policy.kind, 'ConfirmRisky');
  await c.remote.setConfirmationPolicy({ ...new AlwaysConfirm() });
  await c.ask('write');
  assert.equal((await c.next<ActionEvent>(action)).action?.path, 'note.txt');
  await c.reaches('waiting_for_confirmation');
  await assert.rejects(c.remote.run(), refused(409));
  await c.remote.sendConfirmationResponse(false, 'not yet');
  await c.next('UserRejectObservation');
  assert.equal((await c.remote.state.refresh()).execution_status, 'idle');
  assert.ok(!existsSync(c.file('note.txt')));

  await c.ask('write');
  await c.reaches('waiting_for_confirmation');
  await c.remote.sendConfirmationResponse(true);
  await c.answers('Written.');
  assert.equal(readFileSync(c.file('note.txt'), 'utf8'), 'noted');
  await assert.rejects(c.remote.sendConfirmationResponse(true), refused(409));
  await c.ends(message, action, 'UserRejectObservation', message, action, observation, message);
}

async function streamAndPause(): Promise<void> {
  const c = await Followed.start();
  await c.ask('write slowly');
  assert.match((await c.next<StreamingDeltaEvent>('StreamingDeltaEvent')).content ?? '', /^Let me/);
  await assert.rejects(c.remote.run(), refused(409));
  await c.remote.pause();
  await askHost('let the model go on');
  await c.reaches('paused');
  assert.ok(!existsSync(c.file('note.txt')));
  await c.remote.run();
  await c.answers('Written.');
  await c.ends(message, action, 'PauseEvent', observation, message);
}

async function interruptAndFail(): Promise<void> {
  const c = await Followed.start();
  await c.ask('hang');
  await c.next('StreamingDeltaEvent');
  check('Client.Success', await conversations.interruptConversation(c.remote.id));
  await c.reaches('paused');
  const [metrics] = Object.values((await c.remote.conversationStats()).usage_to_metrics ?? {});
  assert.equal(metrics.accumulated_cost, undefined, 'the cost of a cancelled call is unknown');
  await c.ask('fail');
  assert.match((await c.next<ConversationErrorEvent>('ConversationErrorEvent')).detail, /could not get an answer/);
  await c.reaches('error');
  assert.equal(await c.remote.getAgentFinalResponse(), '');
  await c.ends(message, 'InterruptEvent', message, 'ConversationErrorEvent');
}

async function otherTools(): Promise<void> {
  const c = await Followed.start();
  await c.ask('use tools');
  await c.answers('Finished.');
  await c.ends(message, action, action, action, action, action, observation, observation, message, 'AgentErrorEvent', observation, observation, message);
}

async function deviceLogin(): Promise<void> {
  const plan = new LLMMetadataClient({ host, apiKey });
  const status = (s: { connected: boolean }) => check('Schema.SubscriptionStatusResponse', s).connected;
  assert.ok(!status(await plan.getOpenAISubscriptionStatus()));
  const voided = await plan.startOpenAISubscriptionDeviceLogin();
  await plan.logoutOpenAISubscription();
  await assert.rejects(plan.pollOpenAISubscriptionDeviceLogin(voided.device_code), refused(404));

  const device = check('Schema.SubscriptionDeviceStartResponse', await plan.startOpenAISubscriptionDeviceLogin());
  assert.ok(!status(await plan.pollOpenAISubscriptionDeviceLogin(device.device_code)));
  await askHost(`enter ${device.user_code}`);
  while (!status(await plan.pollOpenAISubscriptionDeviceLogin(device.device_code))) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  assert.deepEqual(await plan.getOpenAISubscriptionModels(), ['plan-model', 'plan-model-mini']);
  const c = await Followed.start('openai/plan-model');
  await c.ask('hello');
  await c.answers('An answer from the plan.');
  await c.ends(message, message);
  assert.ok(!status(await plan.logoutOpenAISubscription()));
}

async function restart(): Promise<void> {
  const [held, waiting, running] = [await Followed.start(), await Followed.start(), await Followed.start()];
  await held.remote.sendMessage('kept');
  await waiting.remote.setConfirmationPolicy({ ...new AlwaysConfirm() });
  await waiting.ask('write');
  await waiting.reaches('waiting_for_confirmation');
  await running.ask('hang');
  await running.next('StreamingDeltaEvent');
  await askHost('kill and restart');

  // The client reconnects by itself, and is sent the state.
  await running.reaches('finished');
  assert.equal(await running.remote.getAgentFinalResponse(), 're: hang');
  assert.equal(await running.remote.state.events.count({ kind: message }), 2);
  await running.remote.close();
  await waiting.reaches('waiting_for_confirmation');
  await waiting.remote.sendConfirmationResponse(true);
  await waiting.answers('Written.');
  await waiting.ends(message, action, observation, message);
  assert.equal((await held.remote.state.refresh()).execution_status, 'idle');
  await held.remote.run();
  await held.reaches('finished');
  assert.equal(await held.remote.getAgentFinalResponse(), 're: kept');
  await held.remote.close();
}

await assert.rejects(new ServerClient({ host, apiKey: 'wrong' }).getServerInfo(), refused(401));
check('Client.ServerInfo', await new ServerClient({ host, apiKey }).getServerInfo());
for (const scene of [sendRunAndStats, confirm, streamAndPause, interruptAndFail, otherTools, deviceLogin, restart]) {
  console.error(scene.name);
  await scene();
}
writeChecks();
terminal.close();
