const STATUSES = { bad_request: 400, unauthorized: 401, forbidden: 403, not_found: 404, conflict: 409, stopping: 503 };

/** Why a request is not served. */
export class Refusal extends Error {
  readonly statusCode: number;

  constructor(
    readonly code: keyof typeof STATUSES,
    message: string,
  ) {
    super(message);
    this.statusCode = STATUSES[code];
  }
}
