import { token } from './token.js';

/** A service that takes longer to answer a question counts as hanging. */
const PATIENCE_MS = 5000;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

/** A path with each value encoded. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw(parts, ...values.map(encodeURIComponent));

function silence(): never {
  throw new ApiError('The service does not answer, so this page may be out of date.');
}

async function request(route: string, init: RequestInit = {}): Promise<Response> {
  const headers = { 'content-type': 'application/json', ...(token() && { authorization: `Bearer ${token()}` }) };
  const response = await fetch(`api/v1/${route}`, { ...init, headers }).catch(silence);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(error?.message ?? `The service answered ${response.status}.`, error?.code);
}

export const get = async <Answer>(route: string): Promise<Answer> =>
  (await request(route, { signal: AbortSignal.timeout(PATIENCE_MS) })).json().catch(silence);

export const post = async <Answer>(route: string, body: object = {}): Promise<Answer> =>
  (await request(route, { method: 'POST', body: JSON.stringify(body) })).json();

export async function download(route: string): Promise<void> {
  const response = await request(route);
  const link = document.createElement('a');
  link.download = /filename="(.*)"/.exec(response.headers.get('content-disposition') ?? '')?.[1] ?? '';
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}
