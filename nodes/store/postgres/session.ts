import type { Socket } from "node:net";
import type { Client, QueryResultRow } from "pg";
import { messageOf } from "../../model/failure.js";
import type { Address } from "./address.js";
import { connect } from "./connect.js";

/** How long a server may take to accept a connection, or stay silent before it is asked whether it is at work. */
const SILENCE_TIMEOUT_MS = 3000;
const INT8_OID = 20;

/** The planner is held to indexes and nested loops: its plans outlive the table sizes that they were made for. */
const SETTINGS = `
  SET default_transaction_isolation = 'read committed';
  SET lock_timeout = '10s';
  SET statement_timeout = 0;
  SET idle_in_transaction_session_timeout = '5s';
  SET extra_float_digits = 3;
  SET jit = off;
  SET max_parallel_workers_per_gather = 0;
  SET plan_cache_mode = force_generic_plan;
  SET enable_seqscan = off;
  SET enable_bitmapscan = off;
  SET enable_hashjoin = off;
  SET enable_mergejoin = off;
  SET enable_material = off;
  SET enable_sort = off;
  SELECT set_config('synchronous_commit', CASE current WHEN 'off' THEN 'on' ELSE current END, false), pg_backend_pid() AS pid
  FROM current_setting('synchronous_commit') current`;

/** The SQLSTATE of an error that the server reported. */
export function stateOfError(error: unknown): string | undefined {
  return error instanceof Error && "severity" in error && "code" in error ? String(error.code) : undefined;
}

/** A host name with several addresses fails with one error for each, and no message of its own. */
export function causeOf(error: unknown): string {
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return cause.includes("client password must be") ? "the server needs a password, and none was given" : cause;
}

/** One connection, which runs its queries in turn. After a fault, all of them fail with that fault. */
export class Session {
  fault?: Error;
  private pid?: number;
  private busy = false;
  private last: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly client: Client,
    private readonly address: Address,
  ) {
    client.on("error", (error) => this.abort(error));
  }

  static async open(address: Address): Promise<Session> {
    const client = await connect(address, {
      fallback_application_name: "node-red-esb",
      connectionTimeoutMillis: SILENCE_TIMEOUT_MS,
      keepAlive: true,
    });
    client.setTypeParser(INT8_OID, Number);
    const session = new Session(client, address);
    try {
      session.socket.setTimeout(SILENCE_TIMEOUT_MS).on("timeout", () => void session.checkSilence());
      const [row] = await session.script<{ pid: number }>(`SET search_path = "${address.schema}"; ${SETTINGS}`);
      session.pid = row?.pid;
      return session;
    } catch (error) {
      session.abort(error);
      throw error;
    }
  }

  private get socket(): Socket {
    return this.client.connection.stream as Socket;
  }

  /** Runs statements that have no parameters, and gives the rows of the last. */
  script<Row extends QueryResultRow>(text: string): Promise<Row[]> {
    return this.inTurn(async () => [await this.client.query<Row>(text)].flat().at(-1)?.rows ?? []);
  }

  /** A statement with a `name` is planned once. */
  query<Row extends QueryResultRow>(text: string, values: unknown[] = [], name?: string): Promise<Row[]> {
    return this.inTurn(async () => (await this.client.query<Row>({ text, values, name })).rows);
  }

  async close(): Promise<void> {
    // It says goodbye, and waits for no answer: the network may be stalled.
    await this.inTurn(async () => void this.client.end()).catch(() => {});
    this.abort(new Error("the broker has stopped"));
  }

  abort(cause: unknown): void {
    this.fault ??= cause instanceof Error ? cause : new Error(String(cause));
    this.socket.destroy();
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.last.then(async () => {
      if (this.fault) throw this.fault;
      this.busy = true;
      try {
        return await work();
      } catch (error) {
        // The connection is lost, the server is going down, or a statement was cut short with a session lock held.
        if (/^(08|5[3578]|XX|25)/.test(stateOfError(error) ?? "08")) this.abort(error);
        throw this.fault ?? error;
      } finally {
        this.busy = false;
      }
    });
    this.last = turn.catch(() => {});
    return turn;
  }

  /** A long statement and a dead connection are both silent. A second connection tells them apart. */
  private async checkSilence(): Promise<void> {
    if (!this.busy) return;
    const { bytesRead } = this.socket;
    const working = await this.isWorking().catch(() => false);
    // An answer that came while this process was busy has yet to be read.
    await new Promise((resolve) => setTimeout(resolve, 100));
    if (working || !this.busy || this.socket.bytesRead !== bytesRead) this.socket.setTimeout(SILENCE_TIMEOUT_MS);
    else this.abort(new Error("the server does not answer"));
  }

  private async isWorking(): Promise<boolean> {
    if (this.pid === undefined) return false;
    const other = await Session.open(this.address);
    const sql =
      "SELECT FROM pg_stat_activity WHERE pid = $1 AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'";
    other.pid = undefined;
    return (await other.query(sql, [this.pid]).finally(() => other.close())).length > 0;
  }
}

/** Opens a session on first use, and a new one after a fault. `prepare` is run on each. */
export class ReconnectingSession {
  private opening?: Promise<Session>;
  private current?: Session;
  private closed = false;

  constructor(
    private readonly address: Address,
    private readonly prepare?: (session: Session) => Promise<void>,
  ) {}

  session(): Promise<Session> {
    if (this.closed) return Promise.reject(new Error("the broker has stopped"));
    if (this.current && !this.current.fault) return Promise.resolve(this.current);
    return (this.opening ??= this.open().finally(() => (this.opening = undefined)));
  }

  async query<Row extends QueryResultRow>(text: string, values?: unknown[], name?: string): Promise<Row[]> {
    return (await this.session()).query<Row>(text, values, name);
  }

  /** For a statement that always gives one row. */
  async row<Row extends QueryResultRow>(text: string, values?: unknown[], name?: string): Promise<Row> {
    return (await this.query<Row>(text, values, name))[0] as Row;
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.opening?.catch(() => {});
    await this.current?.close();
  }

  private async open(): Promise<Session> {
    const session = await Session.open(this.address);
    try {
      await this.prepare?.(session);
    } catch (error) {
      session.abort(error);
      throw error;
    }
    return (this.current = session);
  }
}
