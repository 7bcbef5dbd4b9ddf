// The WebSocket, which reconnects by itself, and the streams that it carries.

import { frames } from "./frames.js";
import { Unpacker } from "./packed.js";

/** @import { Frame } from "./frames.js" */
/** @import { ReceiverStatus } from "./status.js" */
/** @typedef {Record<string, string | number | number[] | undefined>} Keys */
/** @typedef {{ event: string, id: number, code?: string, error?: string, source: string, receiver: ReceiverStatus }} Answer */
/**
 * @typedef {object} Reader
 * @property {() => Keys | undefined} keys What the stream should be, if anything. Asked at the moment of sending.
 * @property {(answer: Answer, isLatest: boolean) => void} onAnswer
 * @property {(frame: Frame) => void} onFrame
 */
/**
 * @typedef {object} Host
 * @property {() => Promise<boolean>} mayConnect A browser is not told why a socket was refused, so this asks first.
 * @property {(isOpen: boolean, dismissal?: string) => void} onChange With the code of why the server closed it.
 * @property {(name: string) => void} onEvent Something has happened in the daemon.
 */

/** The code with which the server closes a socket whose reason says why. */
const DISMISSED = 4000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;
/** A drag would otherwise have the server plan a filter for every pixel. */
const BETWEEN_COMMANDS_MS = 40;

export class Connection {
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {{ reader: Reader, isWaiting: boolean, isStale: boolean }[]} */
  #streams = [];
  #retryMs = FIRST_RETRY_MS;
  #retryTimer = 0;
  #host;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.#retryTimer = setTimeout(() => this.#connect());
  }

  get isOpen() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /**
   * Returns the function that tunes the stream. While a command is unanswered, further calls merge into one.
   * @param {Reader} reader
   */
  addStream(reader) {
    const id = this.#streams.push({ reader, isWaiting: false, isStale: false }) - 1;
    return () => this.#tune(id);
  }

  /**
   * Gives up on this socket without waiting for it to close, which on a dead network takes minutes.
   * @param {string} [dismissal]
   */
  reconnect(dismissal) {
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = undefined;
    for (const stream of this.#streams) stream.isWaiting = stream.isStale = false;
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.#connect(), this.#retryMs * (1 + Math.random() / 2));
    this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
    this.#host.onChange(false, dismissal);
  }

  /** The visitor has asked for it, so there is no reason to wait. */
  reconnectNow() {
    this.#retryMs = FIRST_RETRY_MS;
    this.reconnect();
  }

  async #connect() {
    const attempt = this.#retryTimer;
    const mayConnect = await this.#host.mayConnect();
    if (attempt !== this.#retryTimer) return;
    if (!mayConnect) return this.reconnect();
    const url = new URL("api/socket?packed=true&events=true", location.origin + location.pathname);
    const [socket, unpacker] = [new WebSocket(url.href.replace(/^http/, "ws")), new Unpacker()];
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#host.onChange(true);
    socket.onclose = ({ code, reason }) => this.reconnect(code === DISMISSED ? reason : undefined);
    socket.onmessage = ({ data }) => {
      this.#retryMs = FIRST_RETRY_MS;
      if (typeof data === "string") this.#answered(JSON.parse(data));
      else for (const frame of frames(unpacker.unpack(data))) this.#streams[frame.stream].reader.onFrame(frame);
    };
    this.#socket = socket;
  }

  /** @param {number} id */
  #tune(id) {
    const stream = this.#streams[id];
    stream.isStale = stream.isWaiting;
    if (stream.isWaiting || !this.isOpen) return;
    stream.isWaiting = true;
    const keys = stream.reader.keys();
    this.#socket?.send(JSON.stringify({ command: keys ? "tune" : "close", id, ...keys }));
  }

  /** @param {Answer} answer */
  #answered(answer) {
    if (answer.id === null) return this.#host.onEvent(answer.event);
    const stream = this.#streams[answer.id];
    const socket = this.#socket;
    stream.reader.onAnswer(answer, !stream.isStale);
    const isUnasked = answer.event === "closed" && answer.code;
    if (isUnasked) return;
    setTimeout(() => {
      if (socket !== this.#socket) return;
      stream.isWaiting = false;
      if (stream.isStale) this.#tune(answer.id);
    }, BETWEEN_COMMANDS_MS);
  }
}
