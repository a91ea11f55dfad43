// The API's documents, as far as the pages use them.
import type { JsonText } from './json.ts';

export type List<T> = { data: T[]; next: string | null };

export type Identity = {
  name: string | null;
  scope: 'publish' | 'read' | 'manage';
  tenant: string | null;
  tenant_name?: string | null;
  portal: boolean;
  expires_at: string | null;
};

export type Delivery = {
  id: string;
  event: string;
  subscription: string;
  state: 'pending' | 'awaiting' | 'completed' | 'failed' | 'cancelled';
  attempts: number;
  next_attempt_at: string | null;
  deadline?: string;
  error: string | null;
  result: JsonText | null;
  progress?: JsonText | null;
  result_truncated?: boolean;
};

export type ListedDelivery = Delivery & { type: string; created_at: string };

export type Event = {
  id: string;
  type: string;
  tenant: string;
  key: string | null;
  state: 'scheduled' | 'pending' | 'completed' | 'failed' | 'cancelled' | 'unmatched';
  created_at: string;
  deliver_at?: string;
  expires_at?: string;
  priority?: string;
  test?: boolean;
  erased?: boolean;
  attributes?: JsonText | null;
  deliveries: Delivery[];
};
export const EVENT_TEXTS = ['result', 'progress', 'attributes'];

export type Attempt = {
  subscription: string;
  number: number;
  started_at: string;
  duration_ms: number;
  status: number | null;
  error: string | null;
  response: string | null;
};

export type Judgement = { matched: boolean; reason: string; detail: string };
export type Explanation = Judgement & {
  subscription: string;
  state: Delivery['state'] | null;
  changed_since: boolean;
};

export type Subscription = {
  id: string;
  tenant: string;
  name: string | null;
  description: string | null;
  url: string | null;
  types: string[];
  filter: JsonText | null;
  format: string;
  template: JsonText | null;
  batch: JsonText | null;
  headers: JsonText | null;
  timeout: string;
  retry: { initial: string; max_delay: string; max_age: string; max_attempts: number | null };
  completion: string;
  ordering: string;
  rate_limit: string | null;
  state: 'active' | 'paused' | 'disabled';
  disabled_reason: string | null;
  proof: string;
  proven_at: string | null;
  proof_error: string | null;
  failing_since: string | null;
  created_at: string;
};
export const SUBSCRIPTION_TEXTS = ['filter', 'template', 'batch', 'headers'];

export type EventType = {
  name: string;
  description: string | null;
  group: string | null;
  schema: JsonText | null;
  example: JsonText | null;
  deprecated: boolean;
  archived: boolean;
};
export const EVENT_TYPE_TEXTS = ['schema', 'example'];

export type Tenant = {
  id: string;
  name: string | null;
  publish_limit: string | null;
  created_at: string | null;
};

export type Token = Identity & { id: string; created_at: string };

export type AuditEntry = {
  id: string;
  at: string;
  actor: { token: string | null; name: string | null };
  action: string;
  kind: string;
  resource: string;
  tenant: string | null;
  fields: string[] | null;
};

export const HEALTHS = [
  'disabled',
  'unreachable',
  'failing',
  'throttled',
  'paused',
  'healthy',
] as const;
export type Health = (typeof HEALTHS)[number];

export type Tally = {
  pending: number;
  awaiting: number;
  completed: number;
  failed: number;
  oldest_age_ms: number;
};

export type Stats = Tally & {
  subscriptions: Record<Health | 'total', number>;
  disk?: { used_bytes: number; limit_bytes: number | null };
  accepting?: boolean;
  version?: string;
};

export type SubscriptionStats = Tally & {
  health: Health;
  held_until: string | null;
  failing_since: string | null;
  last_error: string | null;
  in_flight: number;
  consumers: number;
};
export type Monitored = Subscription & { stats: SubscriptionStats };

export type Series = {
  step_ms: number;
  since: string;
  time: number[];
} & Record<'published' | 'completed' | 'failed' | 'failed_attempts', number[]> &
  Record<`latency_p${50 | 95 | 99}_ms`, (number | null)[]>;
